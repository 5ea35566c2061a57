"""Live runs and studies, written to a folder that can be passed on."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from frugal_core.catalogue.entries import SavedEntry, study_traces
from frugal_core.catalogue.export_folder import STUDY_RECORD, ExportFolder, exporting
from frugal_core.catalogue.export_layout import place_of, write_problem
from frugal_core.catalogue.shareable import shareable_study, shareable_trace
from frugal_core.live.experiment import Experiment
from frugal_core.readers import compact
from frugal_core.rollouts.store import open_store
from frugal_core.rollouts.unused_settings import sampling_used
from frugal_core.studies.saved import STUDY, SavedStudy
from frugal_core.traces.annotations import annotated
from frugal_core.traces.trace import Trace


def export_runs(runs: Iterable[tuple[Experiment, Trace]], root: Path, as_compact: bool = False) -> None:
    """Export runs, each given with its recorded trace, to the folder `root`."""
    with exporting(root) as folder:
        for experiment, trace in runs:
            _write(experiment, trace, folder, as_compact)


def export_study(study: SavedStudy, root: Path, as_compact: bool = False) -> None:
    entries = [entry for entry in study_traces(study, open_store()).entries if isinstance(entry, SavedEntry)]
    with exporting(root) as folder:
        for entry in entries:
            _write(entry.experiment, entry.trace, folder, as_compact)
        record = _with_sampling_used(study, {entry.experiment.id: entry.experiment for entry in entries})
        STUDY.write(folder.draft / STUDY_RECORD, shareable_study(record))


def _write(experiment: Experiment, trace: Trace, folder: ExportFolder, as_compact: bool) -> None:
    trace, store = shareable_trace(annotated(trace)), open_store()
    if as_compact:
        compact.TRACE.write(folder.draft / (trace.id + compact.SUFFIX), trace)
    else:
        write_problem(experiment, trace, store, folder.free_problem(place_of(experiment, trace, store)))


def _with_sampling_used(study: SavedStudy, experiments: dict[str, Experiment]) -> SavedStudy:
    """The study with the sampling that each row used. Rows that share a spec share it, even those without a trace."""
    ran = [(row.spec, experiments[id]) for row in study.rows for id in row.runs if id in experiments]
    rows = []
    for row in study.rows:
        if experiment := next((each for spec, each in ran if spec == row.spec), None):
            row = replace(row, sampling_used=sampling_used(open_store(), experiment.identity, experiment.sampling))
        rows.append(row)
    return replace(study, rows=tuple(rows))
