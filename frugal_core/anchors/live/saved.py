"""A live run as the store keeps it."""

from dataclasses import dataclass
from typing import Any

from frugal_core.anchors.live.experiment import Experiment
from frugal_core.anchors.presets import Preset
from frugal_core.common.documents import Format


@dataclass(frozen=True)
class SavedTrace:
    """With the stored rollouts, all that it takes to replay the latest run of an experiment."""

    experiment: Experiment
    preset: Preset


def _flatten(content: Any) -> Any:
    """Version 1 called the experiment `subject`, and held its question in a `draft` beside a copy of the text."""
    experiment = dict(content["subject"])
    draft = experiment.pop("draft")
    experiment |= {name: draft[name] for name in ("question", "instruction", "shots")}
    return {"experiment": experiment, "preset": content["preset"]}


TRACE_RUN = Format("trace", SavedTrace, upgrades=(_flatten,))
