"""Whether the model that is there now is the one whose replies are stored.

A checkpoint can be replaced behind the same address and name. A server may say so in its `root`. Otherwise only its
greedy answers can, and those also vary a little with the batch and the prefix cache.
"""

from collections.abc import Sequence
from contextlib import suppress

from frugal_core.backends.model import Model
from frugal_core.backends.protocol import Sampling
from frugal_core.backends.server.endpoint import Refused
from frugal_core.common.errors import FrugalError, OutOfMoney, Unavailable
from frugal_core.common.formatting import shorten
from frugal_core.common.keys import key_of
from frugal_core.common.stop import result_of
from frugal_core.rollouts.client import Client

# They have no one right answer, so checkpoints of one model soon part ways on them. Stored answers go by these words.
_QUESTIONS = (
    "Invent a name for a planet, and describe it.",
    "Begin a story about a lighthouse.",
    "Make up a riddle about numbers.",
)
_GREEDY = Sampling(temperature=0, top_p=1, max_tokens=20)
_ASKED_TO_RECORD, _ASKED_TO_REFUSE = 2, 7  # Times. A question proves something only if all its answers agree.
_ENOUGH_CHANGED = 2  # Rounding may turn one answer, on another GPU or after an upgrade.


def identity_of(model: Model, client: Client) -> str:
    """The name that stored replies go by: that of the weights, and of any fields that the user adds to requests."""
    weights = _weights_of(model, client)
    return f"{weights}/with-{key_of(model.extra_body)}" if model.extra_body else weights


def _weights_of(model: Model, client: Client) -> str:
    """The name of the weights: the user's own, or else the backend's identity, with the root if that has changed."""
    if model.identity:
        return f"named/{model.identity}"
    place, measurements = client.backend.identity, client.store.measurements
    series = key_of("roots", place)
    seen = list(measurements.of(series).values())  # In order. The first has the place's own identity.
    root = result_of(client.monitor.stop.cancels(client.backend.root())) or (seen[-1] if seen else "")
    if root and root not in seen[-1:]:
        measurements.append(series, root)
        if seen and root not in seen:
            client.monitor.warn(f"{client.backend.name} has other weights than before, so its replies start afresh.")
    return f"{place}/{key_of(root)}" if seen and root != seen[0] else place


def check_weights(client: Client) -> None:
    """Record the model's greedy answers, or refuse it if they aren't those on record."""
    # Without the run's template options, so that one record serves them all.
    prompts = [client.backend.template.prompt(question) for question in _QUESTIONS]
    measurements, series = client.store.measurements, key_of("greedy answers", client.identity, prompts)
    if not (recorded := measurements.of(series).get(0)):
        with suppress(OutOfMoney):  # Nor can the work be paid for, and it reports that itself.
            measurements.put(series, 0, _steady_answers(prompts, _ASKED_TO_RECORD, client))
        return
    try:
        _compare({prompt: answer for prompt, answer in zip(prompts, recorded, strict=True) if answer}, client)
    except Unavailable as error:
        raise Unavailable(
            f"{error} Stored replies are used only once the model is checked, or with --no-check."
        ) from error


def _compare(before: dict[str, str], client: Client) -> None:
    changed = list(before)
    for times in (1, _ASKED_TO_REFUSE):
        if len(changed) < _ENOUGH_CHANGED:
            return
        now = dict(zip(changed, _steady_answers(changed, times, client), strict=True))
        changed = [prompt for prompt in changed if now[prompt] not in ("", before[prompt])]
    if len(changed) >= _ENOUGH_CHANGED:
        raise FrugalError(
            f"{client.backend.name} no longer answers as it did when its replies were stored: "
            f"“{shorten(before[changed[0]], 50)}” has become “{shorten(now[changed[0]], 50)}”. If these are other "
            "weights, give them a new name with --identity NAME, or --judge-identity for a judge. If you know that "
            "they are the same, --no-check goes on."
        )


def _steady_answers(prompts: Sequence[str], times: int, client: Client) -> list[str]:
    """Each prompt's greedy answer, or nothing where it wasn't the same every time."""
    rounds = [_answers(prompts, client) for _ in range(times)]
    return [answers[0] if len({*answers}) == 1 else "" for answers in zip(*rounds, strict=True)]


def _answers(prompts: Sequence[str], client: Client) -> list[str]:
    with client.task() as task:
        asked = [task.probe(_GREEDY.request(prompt, 0)) for prompt in prompts]
        try:
            replies = [result_of(handle) for handle in asked]
        except Refused:  # The work will meet the same refusal, unless that is of greedy decoding alone.
            return [""] * len(prompts)
    if failed := [reply for reply in replies if reply.finish == "error"]:
        raise Unavailable(failed[0].text)
    return [reply.text.strip() for reply in replies]
