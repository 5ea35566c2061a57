"""A trace under study: its text, the model that resamples it, and what counts as success."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from frugal_core.answers import extract
from frugal_core.backends.protocol import Backend, Completion, Listener, Sampling
from frugal_core.common import limits
from frugal_core.common.errors import FrugalError
from frugal_core.rollouts.store import Store, key_of
from frugal_core.scoring.outcome import Outcome
from frugal_core.scoring.scorer import Scorer
from frugal_core.traces import prompts
from frugal_core.traces.splitting import split


@dataclass(frozen=True)
class TraceInput:
    """What a user starts from. An empty `text` has yet to be written by the model."""

    question: str
    text: str = ""
    instruction: str = prompts.INSTRUCTION
    shots: int = 0

    def prompt(self, backend: Backend) -> str:
        return prompts.build(backend.template, self.question, self.instruction, self.shots).text


@dataclass(frozen=True)
class Experiment:
    draft: TraceInput
    prompt: str
    chunks: tuple[str, ...]
    model: str
    identity: str
    sampling: Sampling
    outcome: Outcome
    judge: str  # Its identity, where there is one.
    expected: str
    base: int
    cap: int  # Rollouts a chunk in brute force.

    @property
    def id(self) -> str:
        return key_of(self.series(self.prompt + "".join(self.chunks)), self.scoring, self.cap)

    @property
    def scoring(self) -> str:
        return key_of(
            self.outcome.kind, self.outcome.pattern, self.outcome.rubric, self.judge, self.expected, self.prompt
        )

    @cached_property
    def prefixes(self) -> list[str]:
        """The prompt of a rollout at each chunk."""
        return list(accumulate(self.chunks[:-1], initial=self.prompt))

    def series(self, prefix: str, sampling: Sampling | None = None) -> str:
        """Where the rollouts from a prefix are stored, whichever trace or strategy asked for them."""
        return rollout_series(self.identity, sampling or self.sampling, prefix)


def rollout_series(identity: str, sampling: Sampling, prefix: str) -> str:
    # Spelt out, so that a setting added later doesn't orphan stored rollouts.
    settings = (sampling.temperature, sampling.top_p, sampling.top_k, sampling.max_tokens, sampling.seed)
    return key_of("rollouts", identity, settings, prefix)


def write(
    backend: Backend, draft: TraceInput, sampling: Sampling, store: Store, listener: Listener | None = None
) -> str:
    """The model's own trace for a question. It is stored, so that a resumed run studies the same one."""
    prompt = draft.prompt(backend)
    series = key_of("base", rollout_series(backend.identity, sampling, prompt))
    if not store.count(series):
        [reply] = backend.generate([sampling.request(prompt, 0)], sampling, listener)
        if reply is None or reply.finish != "end":
            cause = f"it was cut off at {reply.tokens} tokens; allow more new tokens" if reply else "it was stopped"
            raise FrugalError(f"The model didn't finish a trace: {cause}.")
        store.add(series, 0, reply.text)
    return str(store.items(series)[0])


def prepare(
    backend: Backend,
    draft: TraceInput,
    outcome: Outcome,
    sampling: Sampling,
    cap: int,
    store: Store,
    judge: Backend | None = None,
) -> Experiment:
    """Have the text written if there is none, split it and find its own outcome."""
    if outcome.field and not getattr(outcome, outcome.field).strip():
        raise FrugalError(f"The outcome {outcome.kind!r} needs a {outcome.field.replace('gold', 'gold answer')}.")
    if cap < 1:
        raise FrugalError("Brute force needs at least one rollout a chunk.")
    limits.check(cap, limits.ROLLOUTS_PER_CHUNK, "rollouts at a chunk")
    limits.check(len(draft.text), limits.TEXT_CHARACTERS, "characters in a trace")
    prompt, text = draft.prompt(backend), (draft.text or write(backend, draft, sampling, store)).rstrip()
    if prompt.rstrip().endswith("<think>"):  # The template has supplied the opening tag.
        text = text.removeprefix("<think>\n").removeprefix("<think>")
    if not backend.template.chat and not text[:1].isspace():
        text = " " + text
    if not (chunks := split(text)):
        raise FrugalError("The trace is empty.")
    limits.check(len(chunks), limits.CHUNKS, "chunks in a trace")

    expected = {"gold": outcome.gold, "own": extract(text).value or ""}.get(outcome.kind, "")
    judge = (judge or backend) if outcome.kind == "judge" else None
    [verdict] = Scorer(outcome, draft.question, expected, judge).score([Completion(text, 0, "end")])
    if verdict is None or verdict.outcome < 0:
        raise FrugalError(
            f"The trace itself can't be scored ({verdict and verdict.problem}). Use another trace, seed or outcome."
        )
    sampling = sampling.but(max_tokens=sampling.token_limit(backend.template))
    names = (backend.name, backend.identity)
    return Experiment(
        draft,
        prompt,
        tuple(chunks),
        *names,
        sampling,
        outcome,
        judge.identity if judge else "",
        expected,
        verdict.outcome,
        cap,
    )
