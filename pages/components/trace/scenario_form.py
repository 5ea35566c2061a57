"""A new trace's system prompt, other turns and tools."""

import json
from dataclasses import replace

import streamlit as st

from frugal_core.backends.model import Model
from frugal_core.catalogue.uploads import received
from frugal_core.common.documents import parse_json
from frugal_core.common.formatting import count
from frugal_core.readers.questions.conversations import Conversation, read_conversation, whole_conversation
from pages.components import frame, question_file
from pages.state.drafts import Draft


def summary(draft: Draft) -> str:
    scenario = draft.scenario
    parts = ["a system prompt"] if scenario.system else []
    if others := len(scenario.turns) + len(scenario.after):
        parts.append(count(others, "more message"))
    if scenario.tools:
        parts.append(count(len(scenario.tools), "tool"))
    return f"The model also gets {' and '.join(parts)}." if parts else ""


def _as_json(draft: Draft) -> str:
    messages = [message.sent() for message in draft.scenario.messages(draft.question)]
    return json.dumps({"messages": messages, "tools": draft.scenario.definitions}, ensure_ascii=False, indent=1)


def _with(draft: Draft, read: Conversation) -> Draft:
    """The draft with this conversation in it. The old trace stays only if it answers the same question."""
    text = read.trace() or (draft.text if read.question == draft.question else "")
    chunks = draft.chunks if text == draft.text else ()
    return replace(
        draft, question=read.question, scenario=read.scenario, own_instruction=False, text=text, chunks=chunks
    )


def edit(draft: Draft, model: Model) -> Draft | None:
    """Draw the scenario's forms, and return the changed draft once the visitor has asked for a change."""
    system, whole, prompt = st.tabs(["System prompt", "Whole conversation", "The prompt as sent"])
    with system, st.form("system", border=False):
        typed = st.text_area("System prompt", draft.scenario.system, label_visibility="collapsed", height=120)
        if st.form_submit_button("Use this system prompt"):
            return replace(draft, scenario=draft.scenario.with_system(typed if typed.strip() else ""))
    with whole, st.form("conversation", border=False), frame.explained():
        help = "OpenAI’s form: messages, with any tool calls and results, and tools. The question is the user’s last."
        typed = st.text_area("As JSON", _as_json(draft), help=help, height=240)
        file = st.file_uploader("Or a file, such as a published scenario.json", "json", key=f"scenario.{hash(draft)}")
        if st.form_submit_button("Use this conversation"):
            if file:
                with received(file.name, file.getvalue()) as path:
                    return _with(draft, read_conversation(path))
            return _with(draft, whole_conversation(parse_json(typed)))
    with prompt, frame.explained():
        if st.toggle("Show it", help="This fetches the model’s chat template."):
            st.code(draft.prompt(question_file.template_of(model)), language=None, wrap_lines=True)
    return None
