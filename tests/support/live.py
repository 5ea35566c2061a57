"""A scripted model whose trace has one anchor, at chunk 5."""

from frugal_core import Budget, Model, Outcome, Sampling
from frugal_core.anchors.strategies import resolve
from frugal_core.anchors.target import SHIFT
from frugal_core.backends.protocol import Completion
from frugal_core.live.resampler import Resampler
from frugal_core.live.spec import Spec
from frugal_core.live.trace_input import TraceInput
from frugal_core.rollouts.batch import only
from frugal_core.rollouts.monitor import Monitor
from tests.support.models import serving_as

_STEPS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight")
TEXT = " ".join(f"This is step {word}." for word in _STEPS) + " The answer is 7."


def anchored(prompt, rng):
    if rng.random() < 0.05:
        return " I give up."
    right = rng.random() < (0.97 if "step five" in prompt else 0.3)
    return " Let me see more." * rng.randrange(1, 4) + f" The answer is {7 if right else rng.choice([5, 6])}."


def unreliable(prompt, rng):
    failures = [Completion("HTTP 500", 0, "error"), Completion(" And so 7 and", 30, "length")]
    return rng.choice(failures) if rng.random() < 0.1 else anchored(prompt, rng)


def writes_then_resamples(prompt, rng):
    return TEXT if prompt.endswith("A:") else anchored(prompt, rng)


def live(model, strategy="bayes", budget=None, outcome=None, text=TEXT, cap=40, **options):
    """One trace through the live path, on a backend."""
    judge, monitor = options.pop("judge", None), options.pop("monitor", None) or Monitor()
    target, given = options.pop("target", SHIFT), TraceInput("Q?", text, outcome=outcome or Outcome())
    spec = Spec(
        model=Model(model="main"),
        judge=judge and Model(model="judge"),
        sampling=Sampling(max_tokens=options.pop("max_tokens", 30), seed=options.pop("seed", 0)),
        rollouts=cap,
        **options,
    ).searching(resolve(strategy), target, budget or Budget())
    with serving_as(main=model, judge=judge):
        return only(Resampler(spec, given.account, monitor).run([given]))
