"""The strategy, target, budget and order that a visitor has chosen, which all anchor pages share."""

import os
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import streamlit as st

from frugal_core.anchors.budget import Budget
from frugal_core.anchors.presets import Preset, load_preset
from frugal_core.anchors.replay_sampler import Order
from frugal_core.anchors.strategies import STRATEGIES, Strategy, resolve
from frugal_core.anchors.target import Target
from frugal_core.catalogue.library import DataSet
from frugal_core.common.errors import FrugalError
from frugal_core.live.spec import Spec
from pages.state import view
from pages.state.settings import settings_keys, stored_settings

DEFAULT_STRATEGY = "bayes"
DEFAULT_TARGET = Target(kind="shift")


@dataclass(frozen=True)
class Conditions:
    """The target, budget and order that every strategy on a page shares."""

    target: Target
    budget: Budget
    order: Order
    against: DataSet | None = None  # Independent rollouts to score against.

    def keys(self) -> dict[str, Any]:
        return (
            settings_keys("target", self.target)
            | settings_keys("budget", self.budget)
            | settings_keys("order", self.order)
        )


@st.cache_resource(max_entries=1, show_spinner=False)
def _own_strategies(files: str) -> dict[str, type[Strategy]]:
    return {own.name: type(own) for own in map(resolve, filter(None, files.split(os.pathsep)))}


def strategies() -> dict[str, type[Strategy]]:
    """The strategies by name: the built-in ones, and those given to `frugal ui --strategy`."""
    return STRATEGIES | _own_strategies(os.environ.get("FRUGAL_STRATEGIES", ""))


def preset_strategy(preset: Preset) -> Strategy | None:
    """The strategy that a preset sets up. None for a user's strategy that this app wasn't started with."""
    for known in strategies().values():
        with suppress(FrugalError):
            return preset.build(known())
    return None


def preset_keys(preset: Preset) -> dict[str, Any]:
    strategy = preset_strategy(preset)
    return (
        settings_keys("target", preset.target)
        | settings_keys("budget", preset.budget)
        | (strategy_keys(strategy) if strategy else {})
    )


def search_keys(spec: Spec) -> dict[str, Any]:
    """How a live run samples and searches, as the view holds it."""
    options = {key: value for key, value in settings_keys("live", spec).items() if key != "live.check"}
    return preset_keys(spec.preset) | settings_keys("sampling", spec.sampling) | options


def stored_conditions() -> Conditions:
    if (preset := os.environ.get("FRUGAL_PRESET")) and not st.session_state.get("_preset_applied"):
        st.session_state["_preset_applied"] = True
        view.suggest(preset_keys(load_preset(preset)))
    return Conditions(
        stored_settings("target", DEFAULT_TARGET),
        stored_settings("budget", Budget()),
        stored_settings("order", Order()),
    )


def stored_strategy(name: str) -> Strategy:
    return stored_settings(name, strategies()[name]())


def strategy_keys(strategy: Strategy) -> dict[str, Any]:
    return {"strategy": strategy.name, **settings_keys(strategy.name, strategy)}
