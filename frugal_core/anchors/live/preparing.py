"""From what a user gave to an experiment: the trace is written if need be, split, and scored itself."""

from collections.abc import Callable
from dataclasses import replace

from frugal_core.anchors.live.experiment import Experiment
from frugal_core.anchors.live.saved import TRACE_RUN
from frugal_core.anchors.live.setup import Setup, TraceInput
from frugal_core.answers import extract
from frugal_core.backends.protocol import Backend, Completion, Sampling
from frugal_core.backends.templates import Template
from frugal_core.common import limits
from frugal_core.common.errors import FrugalError, Unavailable
from frugal_core.common.stop import result_of
from frugal_core.rollouts.client import Client
from frugal_core.rollouts.series import Sample, Series
from frugal_core.scoring.judge import Judge, decision
from frugal_core.scoring.scorer import ruled
from frugal_core.traces import prompts
from frugal_core.traces.splitting import split
from frugal_core.traces.trace import UNUSABLE


def write_trace(
    given: TraceInput, sampling: Sampling, client: Client, on_text: Callable[[str], None] | None = None
) -> str:
    """The model's own trace for a question. It is stored, so that a resumed run studies the same one."""
    series = Series("base", client.backend.identity, _prompt(given, client.backend.template), sampling)
    [(_, reply)] = client.draw([Sample(series, 0, on_text)])
    if reply.finish == "error":
        raise Unavailable(f"The model didn't write a trace. {reply.text}")
    if reply.finish == "length":
        raise FrugalError(
            f"The model didn't finish a trace: it was cut off at {reply.tokens} tokens; "
            "allow more new tokens, or try another seed."
        )
    return reply.text


def prepare(given: TraceInput, setup: Setup, client: Client, judge: Backend) -> Experiment:
    outcome, backend = given.outcome, client.backend
    if outcome.field and not getattr(outcome, outcome.field).strip():
        raise FrugalError(f"The outcome {outcome.kind!r} needs a {outcome.field.replace('gold', 'gold answer')}.")
    limits.check(len(given.text), limits.TEXT_CHARACTERS, "characters in a trace")
    prompt = _prompt(given, backend.template)
    text = _as_continuation(given.text or write_trace(given, setup.sampling, client), prompt, backend.template)
    if not (chunks := split(text)):
        raise FrugalError("The trace is empty.")
    limits.check(len(chunks), limits.CHUNKS, "chunks in a trace")

    unscored = Experiment(
        question=given.question,
        instruction=given.instruction,
        shots=given.shots,
        prompt=prompt,
        chunks=tuple(chunks),
        model=backend.name,
        identity=backend.identity,
        sampling=setup.sampling.but(max_tokens=setup.sampling.token_limit(backend.template)),
        outcome=outcome,
        judge=judge.identity if outcome.kind == "judge" else "",
        expected={"gold": outcome.gold, "own": extract(text).value or ""}.get(outcome.kind, ""),
        base=UNUSABLE,
        cap=setup.rollouts,
    )
    return replace(unscored, base=_own_outcome(unscored, client.beside(judge)))


def _prompt(given: TraceInput, template: Template) -> str:
    return prompts.build(template, given.question, given.instruction, given.shots).text


def _as_continuation(text: str, prompt: str, template: Template) -> str:
    """A pasted trace as the model would have written it after this prompt."""
    text = text.rstrip()
    if prompt.rstrip().endswith("<think>"):  # The template has supplied the opening tag.
        text = text.removeprefix("<think>\n").removeprefix("<think>")
    if not template.chat and not text[:1].isspace():
        text = " " + text
    return text


def _own_outcome(experiment: Experiment, judging: Client) -> int:
    reply = Completion("".join(experiment.chunks), 0, "end")
    verdict = experiment.scorer.score("", reply)
    if verdict is None:
        if saved := judging.store.runs.load(TRACE_RUN, experiment.id):  # A run keeps the ruling that it began with.
            return saved.experiment.base
        _, handle = Judge(judging, experiment.question, experiment.outcome.rubric).ask(reply.text)
        if (ruling := result_of(handle)).finish == "error":
            raise Unavailable(f"The judge didn't rule on the trace. {ruling.text}")
        verdict = ruled(reply, decision(ruling))
    if verdict.outcome == UNUSABLE:
        raise FrugalError(f"The trace itself can't be scored ({verdict.problem}). Use another trace, seed or outcome.")
    return verdict.outcome
