"""Attention suppression with the cache before each masked sentence reused, against a whole masked pass for each."""

from collections.abc import Sequence
from itertools import pairwise

import torch

from benchmarks.common import seconds
from frugal_core import Model
from frugal_core.backends.local.engine import LocalEngine
from frugal_core.backends.local.suppression import Suppression, log_divergences
from frugal_core.common.paths import SHIPPED
from frugal_core.followups.links import by_suppression
from frugal_core.readers.questions import load_questions
from frugal_core.traces import prompts
from frugal_core.traces.splitting import split


@torch.inference_mode()
def plain(engine: LocalEngine, ids: torch.Tensor, starts: Sequence[int]) -> dict[tuple[int, int], float]:
    """Every pass reads the whole text. It too computes only the logits that are scored."""
    scores, total = {}, ids.shape[1]
    positions = torch.arange(total, device=ids.device)[None]
    unmasked = engine.model(ids, logits_to_keep=total - starts[0] + 1).logits[0, :-1]
    for source, (start, end) in enumerate(pairwise(starts[:-1])):
        mask = torch.ones_like(ids)
        mask[0, start:end] = 0
        masked = engine.model(ids, attention_mask=mask, position_ids=positions, logits_to_keep=total - end + 1)
        logs = log_divergences(unmasked[end - starts[0] :], masked.logits[0, :-1])
        for target, (first, last) in enumerate(pairwise(starts[source + 1 :]), source + 1):
            scores[source, target] = float(logs[first - end : last - end].mean())
    return scores


def measure(engine: LocalEngine, traces: int) -> None:
    traced = load_questions(SHIPPED / "traced.jsonl")[:traces]
    prompt, chunks = prompts.build(engine.template, traced[0].text).text, split("\n\n".join(q.trace for q in traced))
    laid_out = engine.call(lambda: Suppression(engine, prompt, chunks)).result()
    cached = seconds(lambda: by_suppression(prompt, dict(enumerate(chunks)), engine), repeats=1)
    whole = seconds(lambda: plain(engine, laid_out.ids, laid_out.starts), repeats=1)
    print(f"{len(chunks)} sentences, {laid_out.ids.shape[1]} tokens")
    print(f"{cached:.1f} s against {whole:.1f} s: {whole / cached:.2f} times as fast")


def main(sizes: Sequence[int] = (3, 6)) -> None:
    """Each text is so many of the shipped traces, joined."""
    engine = Model(model="HuggingFaceTB/SmolLM2-135M-Instruct", endpoint="local", dtype="float32").open()
    assert isinstance(engine, LocalEngine)
    for traces in sizes:
        measure(engine, traces)


if __name__ == "__main__":
    main()
