from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import frugal_core as frugal
from frugal_core import Monitor
from frugal_core.analysis.tagging.assigning import clear_automatic, tag_by_pattern
from frugal_core.analysis.tagging.by_model import read_categories
from frugal_core.analysis.tagging.classifier import Classifier
from frugal_core.backends.model import Model
from frugal_core.backends.money import ModelPrices
from frugal_core.cli import strategy_options as options
from frugal_core.cli.columns import Column
from frugal_core.cli.flags import with_flags
from frugal_core.cli.terminal import NoCheck, announce_download, finish, progress_bar
from frugal_core.common.errors import FrugalError
from frugal_core.common.formatting import count
from frugal_core.common.paths import downloads
from frugal_core.traces.trace import Trace


@with_flags
def tag(
    path: options.Traces,
    *,
    pattern: Annotated[
        list[str] | None, typer.Option(metavar="TAG=REGEX", help="Tag the sentences that match; repeatable.")
    ] = None,
    classifier: Annotated[bool, typer.Option("--classifier", help="Tag them with a small local classifier.")] = False,
    learn_from: Annotated[
        Path | None, typer.Option(help="Tagged traces for the classifier. By default, the download of math.")
    ] = None,
    ask: Annotated[bool, typer.Option("--ask", help="Have a language model tag them: see --model.")] = False,
    category: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=MEANING", help="For --ask; repeatable. By default, those of Thought Anchors."),
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Also tag sentences that have a category already.")] = False,
    clear: Annotated[bool, typer.Option("--clear", help="First remove the automatic tags. Edits stay.")] = False,
    no_check: NoCheck = False,
    column: Column = None,
    rollouts: options.Rollouts = None,
    prices: ModelPrices,
    model: Model,
) -> None:
    """Tag the sentences of your traces. Tags are kept in Frugal's own folder, and go into exports."""
    ask, classifier = ask or bool(category or model.model), classifier or bool(learn_from)
    if (ask and classifier) or not (ask or classifier or pattern or clear):
        raise FrugalError("Give --pattern, --clear, or one of --classifier and --ask.")
    if malformed := [given for given in pattern or () if "=" not in given]:
        raise FrugalError(f"Write --pattern TAG=REGEX, not {malformed[0]}.")
    traces = options.load(path, column, rollouts).as_recorded
    if clear:
        clear_automatic(traces)
        print("Removed the automatic tags.")
    for name, _, expression in (given.partition("=") for given in pattern or ()):
        print(f"{name}: {count(tag_by_pattern(traces, name, expression), 'sentence')}")
    if classifier:
        _classify(traces, learn_from, rollouts, again)
    if ask:
        announce_download(model)
        categories = read_categories(category) if category else None
        with progress_bar("Tagging") as progress:
            monitor = Monitor(progress)
            tagged = frugal.tag(
                traces, model, categories=categories, again=again, prices=prices, check=not no_check, monitor=monitor
            )
        print(tagged)
        finish({}, monitor, json=False)


def _classify(traces: Sequence[Trace], source: Path | None, rollouts: int | None, again: bool) -> None:
    if not source and not (downloads() / "math").exists():
        raise FrugalError("The classifier learns from tagged traces. Run `frugal download math`, or give --learn-from.")
    taught = options.load(source or downloads() / "math", None, rollouts).traces
    with progress_bar("Tagging") as progress:
        fitted = Classifier.fit(taught, progress)
        tagged = fitted.tag(traces, again, progress)
    print(f"Tagged {count(tagged, 'sentence')} by {fitted}.")
