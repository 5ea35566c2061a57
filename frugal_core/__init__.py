"""Frugal spends language-model samples only where they change the conclusion.

The names below are the public API, described in docs/python.md. All other submodules are internal.
"""

from frugal_core import figures
from frugal_core.anchors.budget import Budget
from frugal_core.anchors.evaluation.comparison import Comparison, compare
from frugal_core.anchors.evaluation.simulation import simulate
from frugal_core.anchors.evaluation.tuning import Goal, tune
from frugal_core.anchors.findings.groups import Findings
from frugal_core.anchors.probe import Probe
from frugal_core.anchors.replay_sampler import Order
from frugal_core.anchors.run import Run
from frugal_core.anchors.runner import replay
from frugal_core.anchors.strategies import Adaptive, Bayes, Bisect, Evolved, Exact, Hybrid, Paper, Sparse, Strategy
from frugal_core.anchors.target import Target
from frugal_core.answering import evaluate, fit_probe, preview, solve
from frugal_core.api import check, findings, grade, search, trace
from frugal_core.backends.model import Model
from frugal_core.backends.money import Prices
from frugal_core.backends.protocol import Sampling
from frugal_core.branching.comparing import breakdown, compare_evaluations
from frugal_core.branching.evaluation import Evaluation
from frugal_core.branching.method import Method
from frugal_core.branching.solution import Solution
from frugal_core.branching.stopping import Stopping
from frugal_core.branching.voting import winner
from frugal_core.common.errors import FrugalError
from frugal_core.datasets.readers.loading import load_traces
from frugal_core.datasets.votes import load_votes
from frugal_core.followups import alternatives, links, resilience, transplant, whatif
from frugal_core.scoring.outcome import Outcome
from frugal_core.traces.trace import Trace
from frugal_core.version import __version__
from frugal_core.voting import calibrate, read_answer, replay_votes

__all__ = [
    "Adaptive",
    "Bayes",
    "Bisect",
    "Budget",
    "Comparison",
    "Evaluation",
    "Evolved",
    "Exact",
    "Findings",
    "FrugalError",
    "Goal",
    "Hybrid",
    "Method",
    "Model",
    "Order",
    "Outcome",
    "Paper",
    "Prices",
    "Probe",
    "Run",
    "Sampling",
    "Solution",
    "Sparse",
    "Stopping",
    "Strategy",
    "Target",
    "Trace",
    "__version__",
    "alternatives",
    "breakdown",
    "calibrate",
    "check",
    "compare",
    "compare_evaluations",
    "evaluate",
    "figures",
    "findings",
    "fit_probe",
    "grade",
    "links",
    "load_traces",
    "load_votes",
    "preview",
    "read_answer",
    "replay",
    "replay_votes",
    "resilience",
    "search",
    "simulate",
    "solve",
    "trace",
    "transplant",
    "tune",
    "whatif",
    "winner",
]
