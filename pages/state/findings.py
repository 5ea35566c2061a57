"""The sentences of data sets with their effects, cached for all visitors."""

from dataclasses import replace

from frugal_core.analysis.evidence import Evidence
from frugal_core.analysis.grouping import Grouping
from frugal_core.analysis.groups import Findings, find
from frugal_core.analysis.sentences import Sentences
from frugal_core.catalogue.library import DataSet
from frugal_core.common.progress import Progress
from frugal_core.traces import annotations
from pages.state.memo import Memo

_MEASURED, _ANNOTATED = Memo[Sentences](4), Memo[Sentences](4)
_FOUND = Memo[Findings](16)


def as_recorded(data: DataSet, evidence: Evidence) -> Sentences:
    def work(progress: Progress) -> Sentences:
        return Sentences.of([entry.trace for entry in data.entries], evidence, progress)

    return _MEASURED.get((data, evidence), work)


def sentences_of(data: DataSet, evidence: Evidence) -> Sentences:
    """A data set's sentences with the user's tags, stars and notes. Changing those measures nothing again."""
    recorded = as_recorded(data, evidence)

    def work(progress: Progress) -> Sentences:
        return replace(recorded, traces=tuple(map(annotations.annotated, recorded.traces)))

    return _ANNOTATED.obtain((data, evidence, annotations.stamp()), work)


def findings_of(grouping: Grouping, between: tuple[str, str] | None, adjust: tuple[str, ...]) -> Findings:
    def work(progress: Progress) -> Findings:
        sentences, by, open_only = grouping.sentences, grouping.factors, grouping.open_only
        return find(sentences, by, between=between, open_only=open_only, adjust=adjust, progress=progress)

    return _FOUND.get((grouping, between, adjust), work)
