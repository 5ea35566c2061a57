"""A scripted model whose trace has one anchor, at chunk 5."""

from frugal_core.backends.protocol import Completion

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
