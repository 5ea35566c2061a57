"""A live run as the store keeps it."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

from frugal_core.anchors.budget import Budget
from frugal_core.anchors.live.experiment import Experiment
from frugal_core.anchors.live.reviews import overrulings
from frugal_core.anchors.presets import Preset
from frugal_core.anchors.trust.warnings import WRONG_PROMPT
from frugal_core.backends.model import Model
from frugal_core.backends.money import Prices
from frugal_core.backends.server.dialects import may_be_engine
from frugal_core.backends.trace_template import TraceTemplate
from frugal_core.common.documents import Format
from frugal_core.common.keys import key_of
from frugal_core.common.privacy import shareable_model_name, shareable_setting
from frugal_core.rollouts.store import Store
from frugal_core.rollouts.unused_settings import sampling_used
from frugal_core.scoring.outcome import without_auto

OVERRULED = "overruled"  # Among a trace's methods: on how many rollouts the user overruled the judge.


@dataclass(frozen=True)
class SavedTrace:
    """With the stored rollouts, all that it takes to replay the latest run of an experiment."""

    experiment: Experiment
    preset: Preset
    # What it takes to go on. Runs that were saved without these are taken up with the model that is chosen then.
    model: Model | None = None
    judge: str = ""
    forced: bool = False
    judge_model: Model | None = None
    prices: Prices = field(default_factory=Prices)

    def methods(self, store: Store) -> dict[str, str]:
        """How it was made, in words that may be passed on."""
        experiment, outcome = self.experiment, self.experiment.outcome
        rule = outcome.pattern or outcome.rubric
        success = outcome.words.replace("your rubric", "a rubric")
        read = "the reasoning and the reply" if outcome.sees == "all" else "the final reply"
        judge = shareable_model_name(self.judge or experiment.model)
        judge = f", judged by {judge} from {read}" if outcome.kind == "judge" else f", in {read}"
        overruled = overrulings(experiment, store)
        sampling = str(sampling_used(store, experiment.identity, experiment.sampling))
        if self.model and self.model.extra_body:
            sampling += f", with the fields {json.dumps(shareable_setting(json.loads(self.model.extra_body)))}"
        preset = replace(self.preset, settings=shareable_setting(self.preset.settings), budget=self.whole_budget)
        notes = {OVERRULED: str(overruled)} if overruled else {}
        if self._may_have_wrong_prompt:
            notes[WRONG_PROMPT] = "possible"
        return notes | {
            "sampling": sampling,
            "strategy": preset.in_words(),
            "success": f"{success} (“{rule}”{judge})" if outcome.kind in ("pattern", "judge") else success,
        }

    @property
    def _may_have_wrong_prompt(self) -> bool:
        """Whether its rollouts go by a prompt that a new run of the trace wouldn't have, whatever the server says."""
        model, experiment = self.model, self.experiment
        if not (model and model.api == "chat"):
            return False
        template = TraceTemplate(may_be_engine=may_be_engine(model.url, model.provider, model.dialect))
        return template.prompt_of("".join(experiment.chunks), experiment.prompt) != experiment.prompt

    @property
    def whole_budget(self) -> Budget:
        """As it was given. The preset has what forced answers left of it."""
        taken = self.experiment.forced_cost if self.forced else {}
        return Budget(**{name: limit + taken.get(name, 0) for name, limit in self.preset.budget if limit})


def _flatten(content: Any) -> Any:
    """Version 1 called the experiment `subject`, and held its question in a `draft` beside a copy of the text."""
    experiment = dict(content["subject"])
    draft = experiment.pop("draft")
    experiment |= {name: draft[name] for name in ("question", "instruction", "shots")}
    return {"experiment": experiment, "preset": content["preset"]}


def _say_what_the_judge_read(content: Any) -> Any:
    """Up to version 2 it read the reasoning too."""
    outcome = content["experiment"]["outcome"]
    if outcome["kind"] != "judge":
        return content
    return content | {"experiment": content["experiment"] | {"outcome": outcome | {"sees": "all"}}}


def _say_what_was_read(content: Any) -> Any:
    """Up to version 3 a pattern read the reasoning too, and `auto` and `reply` were two names for the final reply."""
    experiment = dict(content["experiment"])
    outcome = experiment["outcome"]
    if outcome["kind"] in ("tool", "function") and outcome["sees"] == "reply":
        rule = [outcome[name] for name in ("kind", "pattern", "rubric")]
        trace = [experiment[name] for name in ("judge", "expected", "prompt")]
        cuts = [len(chunk) for chunk in experiment["chunks"]] if experiment["own_cuts"] else []
        later = [outcome[name] for name in ("tool", "function_name", "success", "sees")]
        experiment["earlier_scoring_key"] = key_of(*rule, *trace, *cuts, *later)
    experiment["outcome"] = outcome | {"sees": "all"} if outcome["kind"] == "pattern" else without_auto(outcome)
    return content | {"experiment": experiment}


TRACE_RUN = Format("trace", SavedTrace, upgrades=(_flatten, _say_what_the_judge_read, _say_what_was_read))
