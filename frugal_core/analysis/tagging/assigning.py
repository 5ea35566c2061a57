"""Storing tags. What the user has edited is never changed by anything automatic."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from frugal_core.common.errors import FrugalError
from frugal_core.common.patterns import Pattern
from frugal_core.traces.annotations import Annotation, Tag, annotate, annotated, annotations_of, tags_of
from frugal_core.traces.trace import Chunk, Trace

EDITED = "the researcher"
_PATTERN = "the pattern "
_LONGEST_TAG = 60

Tags = tuple[Tag, ...]


def tag_name(typed: str) -> str:
    if not 0 < len(name := " ".join(typed.split())) <= _LONGEST_TAG:
        raise FrugalError(f"A tag has 1 to {_LONGEST_TAG} characters.")
    return name


def _from_patterns(tags: Tags) -> Tags:
    return tuple(tag for tag in tags if tag.by.startswith(_PATTERN))


def _unless_edited(tags: Tags, annotation: Annotation) -> Annotation:
    return annotation if annotation.edited else replace(annotation, tags=tags)


def _retag(trace: Trace, change: Callable[[Chunk, Tags], Tags]) -> None:
    changes = {}
    for chunk in annotated(trace).all_chunks:
        tags = tags_of(trace, chunk)
        if EDITED not in chunk.taggers and (changed := change(chunk, tags)) != tags:
            changes[chunk.index] = partial(_unless_edited, changed)
    if changes:
        annotate(trace, changes)


def uncategorised(trace: Trace, again: bool) -> list[Chunk]:
    """The sentences that a model or the classifier is to tag: those with no tag but a pattern's, or `again` all."""
    chunks = [chunk for chunk in annotated(trace).all_chunks if chunk.text.strip() and EDITED not in chunk.taggers]
    return [chunk for chunk in chunks if again or (tags := tags_of(trace, chunk)) == _from_patterns(tags)]


def categorise(trace: Trace, names: Mapping[int, str], by: str) -> None:
    """Give each of these chunks its one category. Patterns' tags stay beside it."""

    def change(chunk: Chunk, tags: Tags) -> Tags:
        return (Tag(names[chunk.index], by), *_from_patterns(tags)) if chunk.index in names else tags

    _retag(trace, change)


def tag_by_pattern(traces: Iterable[Trace], name: str, pattern: str) -> int:
    """Tag the sentences that match, in place of any earlier pattern for this tag. Returns how many match."""
    name, compiled, traces = tag_name(name), Pattern(pattern), list(traces)
    if not pattern:
        raise FrugalError("The pattern is empty.")
    # All are searched first, so that a pattern which turns out too slow leaves no trace half tagged.
    texts = [chunk.text.strip() for trace in traces for chunk in trace.all_chunks]
    matching = {text for text in dict.fromkeys(texts) if compiled.is_in(text)}

    def change(chunk: Chunk, tags: Tags) -> Tags:
        others = tuple(tag for tag in tags if tag.name != name or not tag.by.startswith(_PATTERN))
        is_new = chunk.text.strip() in matching and name not in [tag.name for tag in others]
        return (*others, Tag(name, _PATTERN + pattern)) if is_new else others

    for trace in traces:
        _retag(trace, change)
    return sum(text in matching for text in texts)


def edit_tags(trace: Trace, index: int, names: Sequence[str]) -> None:
    tags = tuple(Tag(name, EDITED) for name in dict.fromkeys(map(tag_name, names)))
    annotate(trace, {index: lambda annotation: replace(annotation, tags=tags, edited=True)})


def clear_automatic(traces: Iterable[Trace]) -> None:
    """Put the traces back to the tags of their own files. Edits, stars and notes stay."""

    def cleared(annotation: Annotation) -> Annotation:
        return annotation if annotation.edited else replace(annotation, tags=None)

    for trace in traces:
        annotate(trace, dict.fromkeys(annotations_of(trace), cleared))
