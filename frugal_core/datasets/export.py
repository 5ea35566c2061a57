"""Writes a live run in the Thought Anchors folder layout."""

import json
import re
import tempfile
from itertools import count
from pathlib import Path
from typing import Any

from frugal_core.anchors.live import series
from frugal_core.anchors.live.experiment import Experiment
from frugal_core.datasets.readers.folders import ORIGIN, Origin
from frugal_core.rollouts.store import Store


def export_folder(subject: Experiment, store: Store, root: Path) -> Path:
    """Write below `root`, in the first free problem folder or over this run's earlier export. Returns the folder."""
    sampling = subject.sampling
    model = re.sub(r"[^\w.-]", "_", Path(subject.model).name).strip(".") or "model"
    kind = "correct_base_solution" if subject.base else "incorrect_base_solution"
    parent = root / model / f"temperature_{sampling.temperature:g}_top_p_{sampling.top_p:g}" / kind
    parent.mkdir(parents=True, exist_ok=True)

    def available(folder: Path) -> bool:
        return not folder.exists() or (
            (folder / "frugal.json").exists() and ORIGIN.read(folder / "frugal.json").run == subject.id
        )

    folder = next(filter(available, (parent / f"problem_{number}" for number in count(1))))
    with tempfile.TemporaryDirectory(dir=parent, prefix=".writing-") as scratch:
        _write(subject, store, draft := Path(scratch, "new"))
        if folder.exists():
            folder.replace(Path(scratch, "old"))
        draft.replace(folder)
    return folder


def _write(subject: Experiment, store: Store, folder: Path) -> None:
    def write(name: str, content: Any) -> None:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content, indent=1), "utf-8")

    trace, text = series.as_trace(subject, store), "".join(subject.chunks)
    write("problem.json", {"problem": trace.question, "gt_answer": subject.expected, "nickname": trace.name})
    write(
        "base_solution.json",
        {
            "prompt": subject.prompt,
            "solution": text,
            "full_cot": subject.prompt + text,
            "is_correct": bool(subject.base),
        },
    )
    write("chunks.json", {"chunks": subject.chunks})
    labeled = []
    for chunk, source in zip(trace.all_chunks, series.sources(subject), strict=True):
        completions, records = source.completions(store), []
        for number, scored in enumerate(source.scored(store)):
            written = completions[number].text
            record = {
                "chunk_resampled": scored.sentence,
                "rollout": written,
                "full_cot": source.prefix + written,
                "tokens": scored.tokens,
            }
            record |= {"answer": scored.answer} if scored.answer else {}
            records.append(
                record | ({"error": scored.problem} if scored.outcome < 0 else {"is_correct": bool(scored.outcome)})
            )
        if records:
            write(f"chunk_{chunk.index}/solutions.json", records)
        usable = [outcome for outcome in chunk.outcomes if outcome >= 0]
        row = {"chunk": chunk.text, "chunk_idx": chunk.index, "accuracy": sum(usable) / len(usable) if usable else None}
        labeled.append(row | {f"{name}_importance_accuracy": value for name, value in chunk.measures.items()})
    write("chunks_labeled.json", labeled)
    ORIGIN.write(
        folder / "frugal.json",
        Origin(
            run=subject.id,
            name=trace.name,
            study=trace.study,
            model=trace.model,
            planned=trace.planned,
            max_tokens=trace.max_tokens,
        ),
    )
