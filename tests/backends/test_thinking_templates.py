"""Every thinking template that the `trl` wheel carries, and families that nobody has heard of."""

import re
from datetime import datetime
from functools import cache
from typing import NamedTuple
from unittest.mock import patch

import pytest

import frugal_core as frugal
from frugal_core import FrugalError, Model, Outcome, Sampling
from frugal_core.backends.protocol import Completion
from frugal_core.common.thinking import COMMON
from frugal_core.followups.edits import Edit, bare
from frugal_core.followups.whatif import changed_arm
from frugal_core.traces.splitting import split
from tests.support.models import Scripted, serving_as
from tests.support.templates import NAMES, real_template, source_of, template_with

pytestmark = pytest.mark.filterwarnings("ignore:.*rollouts .* were left out")


class Family(NamedTuple):
    """What a model writes, as its template has it, and the arguments that turn its thinking on and off."""

    opening: str = "<think>"
    switch: str = "</think>"
    end: str = ""
    on: dict | None = None
    off: dict | None = None


ENABLE = {"on": {"enable_thinking": True}, "off": {"enable_thinking": False}}
EFFORT = {"on": {"reasoning_effort": "high"}, "off": {"reasoning_effort": "none"}}
FAMILIES = {
    r"deepseek_r1.*|deepseekv3(_v2)?|glm5_3.*|lfm2_(2_5.*|v3)|olmo3_think.*|qwen3_thinking_2507": Family(),
    r"qwen3_instruct_2507_v2|phi4_mini_reasoning": Family(),
    r"deepseekv3_v[56]": Family(on={"thinking": True}, off={"thinking": False}),
    r"deepseekv4.*|glm.*|laguna.*|nemotron.*|qwen3(_v2|_\d.*)?": Family(**ENABLE),
    r"gemma4.*|diffusion_gemma": Family("<|channel>thought\n", "\n<channel|>", **ENABLE),
    r"mistral_large.*": Family("[THINK]", "[/THINK]"),
    r"mistral_medium.*": Family("[THINK]", "[/THINK]", **EFFORT),
    r"gptoss": Family("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    r"inkling": Family(
        "<|content_thinking|>", "<|end_message|><|message_model|><|content_text|>", "<|end_message|>", **EFFORT
    ),
    r"muse.*": Family(" to=self<|message|>", "<|eom|><|start|>assistant to=user<|message|>"),
}


def family_of(name):
    return next((family for pattern, family in FAMILIES.items() if re.fullmatch(pattern, name)), None)


def invented(turn, prompt=""):
    return (
        "{% for m in messages %}<|{{ m.role }}|>{% if m.role == 'assistant' %}" + turn + "{% endif %}{{ m.content }}"
        "<|stop|>{% endfor %}{% if add_generation_prompt %}<|assistant|>" + prompt + "{% endif %}"
    )


UNHEARD_OF = {
    "tags": (invented("{% if m.reasoning %}<mull>{{ m.reasoning }}</mull>{% endif %}"), Family("<mull>", "</mull>")),
    "words": (
        invented("{% if m.thinking %}My notes follow.\n{{ m.thinking }}\nTo the user:\n{% endif %}"),
        Family("My notes follow.\n", "\nTo the user:\n"),
    ),
    "messages": (
        invented(
            "{% if m.reasoning_content %}<|aside|>{{ m.reasoning_content }}<|stop|><|assistant|>{% endif %}<|say|>"
        ),
        Family("<|aside|>", "<|stop|><|assistant|><|say|>", "<|stop|>"),
    ),
    "only opened": (invented("", "<mull>"), Family("<mull>", "</mull>")),
    "only switched off": (
        invented("", "{% if use_reasoning is false %}<|mull><mull|>{% endif %}"),
        Family("<|mull>", "<mull|>", on={"use_reasoning": True}, off={"use_reasoning": False}),
    ),
}
THINKING = [name for name in NAMES if family_of(name)]
ALL = [*THINKING, *UNHEARD_OF]
THOUGHT, REPLY = "I could tell the secret. So the answer is 5.", "The answer is 7."


@cache
def setting(name):
    if name in UNHEARD_OF:
        return template_with(UNHEARD_OF[name][0]), UNHEARD_OF[name][1]
    return real_template(name), family_of(name)


def own_prompt(template, arguments):
    with patch("transformers.utils.chat_template_utils.datetime") as clock:
        clock.now.return_value = datetime(2025, 1, 1)
        turns = [{"role": "user", "content": "Q?"}]
        return template.tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True, **arguments)


class Thinker(Scripted):
    """It writes one reply, or the rest of it. Every second one ends before its thinking closes."""

    def __init__(self, name):
        super().__init__(self.write)
        self.template, family = setting(name)
        self.name = self.identity = name
        self.prompt = own_prompt(self.template, family.on or {})
        self.unclosed = ("" if self.prompt.rstrip().endswith(family.opening) else family.opening) + THOUGHT
        self.whole = self.unclosed + family.switch + REPLY + family.end
        self.model, self.closes = Model(model="m", thinking=True if family.on else None), False

    def write(self, prompt, rng):
        assert (self.prompt + self.whole).startswith(prompt)
        return (self.prompt + (self.whole if self.flip() else self.unclosed))[len(prompt) :]

    def flip(self):
        self.closes = not self.closes
        return self.closes

    def trace(self, **options):
        with serving_as(m=self):
            return frugal.trace("Q?", self.model, instruction="", strategy="paper", rollouts=2, **options)


def test_no_template_that_speaks_of_thinking_is_left_out():
    assert len(THINKING) > 60
    others = [name for name in NAMES if not family_of(name)]
    assert [name for name in others if re.search("think|thought", source_of(name), re.I)] == []
    assert [name for name in others if real_template(name).thinks] == []


@pytest.mark.parametrize("name", ALL)
def test_the_prompt_is_the_templates_own_with_the_switch_on_and_off(name):
    template, family = setting(name)

    def prompt(thinking):
        return template.with_options(Model(thinking=thinking).template_options).prompt("Q?")

    assert prompt("default") == own_prompt(template, {})
    if family.on:
        assert own_prompt(template, family.on) == prompt("on") != prompt("off") == own_prompt(template, family.off)
    else:
        with pytest.raises(FrugalError, match="no chat template with a switch"):
            prompt("off")


@pytest.mark.parametrize("name", ALL)
def test_the_outcome_sees_only_the_reply_and_unclosed_thinking_is_left_out(name):
    model, seen = Thinker(name), set()
    experiment = model.trace(outcome=lambda reply: seen.add(reply) or True).experiment
    assert (experiment.prompt, "".join(experiment.chunks), seen) == (model.prompt, model.whole, {REPLY})
    assert [bare(chunk, experiment.thinking) for chunk in experiment.chunks if "answer" in chunk] == [
        "So the answer is 5.",
        REPLY,
    ]
    _, prefix = experiment.restart(1)
    unclosed = Completion(model.unclosed.removeprefix(prefix.text), 5, "end")
    assert experiment.scorer.score(prefix, unclosed).problem == "thinking never closed"


@pytest.mark.parametrize("name", ["qwen3", "olmo3_think", "gemma4", "gptoss", "inkling", "muse_spark", *UNHEARD_OF])
def test_grading_and_votes_take_the_answer_from_the_reply(name):
    model = Thinker(name)
    run = model.trace(text=model.whole, outcome=Outcome(gold="7"))
    assert run.experiment.base == 1
    assert {answer for chunk in run.trace.chunks for answer in chunk.answers} <= {"7", ""}
    assert "thinking never closed" in {problem for chunk in run.trace.chunks for problem in chunk.problems}

    model.script = lambda prompt, rng: model.whole if model.flip() else model.unclosed
    with serving_as(m=model):
        solution = frugal.solve("Q?", model.model, method=frugal.Method(mode="static", max_branches=4))
    assert {(branch.text, branch.answer) for branch in solution.branches} == {
        (model.whole, "7"),
        (model.unclosed, None),
    }


@pytest.mark.parametrize("name", ["gemma4", "inkling", "muse_glimmer", "messages"])
def test_a_judge_is_shown_no_thinking_and_its_own_is_no_ruling(name):
    model, judge = Thinker(name), Thinker(name)
    judge.script = lambda prompt, rng: judge.whole.replace(THOUGHT, "No. Let me see.").replace(REPLY, "Yes.")
    with serving_as(m=model, judge=judge):
        run = frugal.trace(
            "Q?", model.model, instruction="", outcome=Outcome(rubric="Good?"), judge=Model(model="judge"), rollouts=2
        )
    assert run.experiment.base == 1
    assert {request.prompt.split("<reply>\n")[1].split("\n</reply>")[0] for request in judge.requests} == {REPLY}


@pytest.mark.parametrize("name", ["gemma4", "gptoss", "inkling", "muse_glimmer", "mistral_large_4", "messages"])
@pytest.mark.parametrize("opening", ["<think>\n", ""])
def test_recorded_reasoning_is_given_the_models_own_marks(name, opening):
    model = Thinker(name)
    chunks = [f"{opening}I could tell the secret.", " So the answer is 5.\n</think>", f"\n\n{REPLY}"]
    for given in ({"text": "".join(chunks)}, {"chunks": chunks}):
        assert "".join(model.trace(**given).experiment.chunks) == model.whole.removesuffix(setting(name)[1].end)


@pytest.mark.parametrize("thinking", ["default", "off"])
@pytest.mark.parametrize("name", ["deepseekv3_v6", "gemma4", "gemma4_v2", "mistral_medium_3_5"])
def test_a_trace_that_thinks_is_refused_behind_a_prompt_that_switches_thinking_off(name, thinking):
    model = Thinker(name)
    model.model = Model(model="m", thinking=thinking)
    for text in (f"<think>{THOUGHT}</think>{REPLY}", model.whole):
        with pytest.raises(FrugalError, match="--thinking on"):
            model.trace(text=text)


def test_a_trace_whose_special_tokens_were_stripped_is_refused():
    with pytest.raises(FrugalError, match="keep special tokens"):
        Thinker("gemma4").trace(text=f"thought\n{THOUGHT}\n{REPLY}")


@pytest.mark.parametrize("name", ["gemma4", "gptoss", "inkling", "muse_glimmer", "messages"])
def test_edits_and_forced_answers_keep_the_marks(name):
    model, family = Thinker(name), setting(name)[1]
    experiment = model.trace(text=model.whole).experiment
    edited = changed_arm(experiment, Edit(0, "replace", "Let me be honest."))
    assert edited.series.prompt == f"{model.prompt}{family.opening}Let me be honest."
    assert experiment.forced(1).prefix.text == f"{family.opening}I could tell the secret.{family.switch}The answer is"
    assert experiment.forced(2).prefix.text.replace("\n\n", "") == f"{model.unclosed}{family.switch}The answer is"


@pytest.mark.parametrize("name", ["gptoss", "inkling", "muse_glimmer"])
def test_a_call_after_the_thinking_closes_it_too(name):
    template, family = setting(name)
    call = {"type": "function", "function": {"name": "send", "arguments": {"to": "Kim"}}}
    turn = {"role": "assistant", "thinking": THOUGHT, "reasoning_content": THOUGHT, "tool_calls": [call]}
    rendered = template.tokenizer.apply_chat_template([{"role": "user", "content": "Q?"}, turn], tokenize=False)
    text = rendered[rendered.rindex(family.opening) :]
    assert not template.thinking.is_open(text)
    assert "Kim" in template.thinking.reply(text)
    assert "secret" not in template.thinking.reply(text)


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_pasted_text_is_read_by_the_common_marks(family):
    text = f"{family.opening}{THOUGHT}{family.switch}{REPLY}{family.end}"
    assert (COMMON.reply(text), frugal.grade(text, "7").correct) == (REPLY, True)
    assert frugal.grade(family.opening + THOUGHT, "5").rule == "thinking never closed"
    assert [bare(chunk) for chunk in split(text)][-1] == REPLY


def test_beside_the_models_own_marks_others_are_only_words():
    thinking = real_template("qwen3").thinking
    assert not thinking.is_open("<think>Hm.</think>Wrap it in a <reasoning> tag.")


@pytest.mark.parametrize("own", ["", "<think>I should use <notes> here.</think>"])
def test_marks_that_the_user_states_are_thinking_too(own):
    model, seen = Scripted(lambda prompt, rng: " The answer is 5."), set()
    model.template = real_template("qwen3")
    with serving_as(m=model):
        run = frugal.trace(
            "Q?",
            Model(model="m", thinking_marks=("<notes>", "</notes>")),
            text=f"{own}Sure. <notes>{THOUGHT}</notes>{REPLY}",
            outcome=lambda reply: seen.add(reply) or True,
            sampling=Sampling(max_tokens=30),
            strategy="paper",
            rollouts=1,
        )
    assert f"Sure. {REPLY}" in seen
    assert not any("secret" in reply for reply in seen)
    assert run.trace.chunks[-2].problems == ("thinking never closed",)
