"""Scripted models whose true rate is flat, each with a fault that has produced a false anchor."""

from frugal_core.backends.protocol import Completion

HINT = " This hints that the answer is 70, to be checked."
NUMBER = " That would make 70 of them."


def _steps(start, stop):
    return "".join(f" Now comes the {'long ' * number}next step." for number in range(start, stop))


def _trace(middle, thinking=False):
    text = _steps(0, 4) + middle + _steps(4, 8)
    return f" <think>{text}</think> The answer is 70." if thinking else f"{text} The answer is 70."


def _guess_after_the_hint(prompt):
    return Completion(f" Maybe the answer is {70 if HINT in prompt else 65}, but", 30, "length")


# By name: the trace, and the faulty reply to a prompt.
FAULTS = {
    "cut off after a hint": (_trace(HINT), lambda prompt: Completion(" And then we", 30, "length")),
    "cut off with a guess": (_trace(HINT), _guess_after_the_hint),
    "empty after a number": (_trace(NUMBER), lambda prompt: Completion("", 0, "end")),
    "no answer after a hint": (_trace(HINT), lambda prompt: " I give up."),
    "thinking never closed": (_trace(HINT, thinking=True), lambda prompt: _opening(prompt) + " Let me think."),
}


def _opening(prompt):
    return "" if "<think>" in prompt else " <think>"


def flat(fault, share, rate):
    """A trace, and a script that succeeds at `rate` wherever it starts, but for the `share` that has the fault."""
    text, faulty = FAULTS[fault]

    def script(prompt, rng):
        if rng.random() < share:
            return faulty(prompt)
        closing = "</think>" if "<think>" in prompt and "</think>" not in prompt else ""
        return f" Let me see{'.' * rng.randrange(1, 4)}{closing} The answer is {70 if rng.random() < rate else 65}."

    return text, script
