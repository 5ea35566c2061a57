"""Answers that are labels: the one that a reply states, and which of a user's labels it gives."""

import re
from collections.abc import Iterator
from functools import lru_cache

from frugal_core.answers.doubts import (
    DENIED,
    HEDGED,
    WITHDRAWN,
    Unsure,
    after_retraction,
    is_refusal,
    is_supposed,
    sentence_before,
)
from frugal_core.answers.marks import PHRASE, marks_in
from frugal_core.answers.vocabulary import FUNCTION_WORD

Labels = tuple[str, ...]
OTHER_LABEL, SEVERAL_LABELS, NO_LABEL = "not one of the labels", "several labels", "no label"

_WORDS = "label|classification|category|class|verdict|decision|sentiment|intent|prediction|diagnosis|rating"
_CUE = re.compile(
    rf"""(?:(?<![a-z])(?:{_WORDS})[*"' ]{{0,4}}(?::|→|\s[-–—]\s)|<(?:{_WORDS})>"""
    r"|\b(?:the|my|final|correct) (?:label|classification|verdict|sentiment) (?:is|would be|should be)\b:?"
    r"""|\b(?:classif(?:y|ied)|label(?:l?ed)?)(?: (?:it|this|that|the)(?: [a-z]+)?)? as\b(?! follows))[\s*"'`“]*""",
    re.I,
)
_CLAUSE_END = re.compile(
    r"""[.!;,](?:\s|$)|[\n"”`*<}(—。]|'(?!\w)| [-–] | (?:because|since|as|given|with|due to|based on)\b"""
)
# `Risk: high` closes a reply as a label does. These headings begin a remark instead.
_CLOSING_FIELD = re.compile(r"(?:^|[.!]\s+|\n)[*# ]{0,9}([A-Z][a-z]+(?: [A-Za-z]+)?)\*{0,2}:[* ]+([^\W\d][^\n:]*)\Z")
_REMARK = re.compile(r"note|unit|check|verif|reason|explan|confiden|step|hint|source|question|proof|method", re.I)
_NEGATION = re.compile(
    r"(?:\b(?:not|no|never|neither|nor|without|cannot|unlikely|rules? out|ruled out|(?:rather|other) than|instead of)"
    r"\b|n['’]t\b)(?:(?!\b(?:but|so|and|therefore|thus|hence|doubt)\b)[^,;:—])*$",
    re.I,
)
_DISMISSAL = re.compile(r"""[*"'”]* (?:is|seems|can be|was) (?:not|unlikely|ruled out|wrong|incorrect)\b""", re.I)
_SENTENCE = re.compile(r"(?:[^.!?\n。]|\.(?=\w))+[.!?。]?")
_DECORATION = " \t\r\n*_`\"'“”()[]{}<>.!:#$"
_READ = 4000  # Characters at each end of a reply.
_MOST_WORDS = 4


def _ends(text: str) -> str:
    return text if len(text) <= 2 * _READ else f"{text[:_READ]}\n{text[-_READ:]}"


def _cues(text: str) -> Iterator[re.Match[str]]:
    """The last first."""
    for cue in reversed(list(_CUE.finditer(text))):
        is_negated = cue[0].rstrip().endswith(" as") and _NEGATION.search(sentence_before(text, cue.start()))
        if not (is_negated or is_supposed(text, cue.start())):
            yield cue


def _first_clause(text: str) -> str:
    return _CLAUSE_END.split(text, maxsplit=1)[0].strip(_DECORATION)


def _is_name(words: str) -> bool:
    """Whether it could name a class: `not spam`, `P1`, `3`, but not `30 students` or a sentence."""
    parts = words.split()
    has_number = len(parts) > 1 and re.match(r"\W?\d", words)
    return 0 < len(parts) <= _MOST_WORDS and not has_number and not re.search(r"[=\\$]", words)


def stated_label(text: str) -> str | None:
    """The label in `Label: fraud` or `{"sentiment": "mixed"}`. Raises `Unsure` if the text doesn't stand by it."""
    text = _ends(text)
    for cue in _cues(text):
        following = text[cue.end() :]
        if not _is_name(label := _first_clause(following)):
            continue
        if re.search(r" or |\?", label) or re.match(r"\W* or\b", following[len(label) :]):
            raise Unsure(HEDGED)
        if after_retraction(label, following) is not None:
            raise Unsure(WITHDRAWN)
        return label
    return None


def closing_field(text: str) -> str | None:
    """The words in `Risk: high`, where that ends the reply."""
    field = _CLOSING_FIELD.search(text[-200:])
    if not field or _REMARK.search(field[1]):
        return None
    words = field[2].strip(_DECORATION)
    return words if _is_name(words) and not (FUNCTION_WORD.search(words) or re.search(r" \W?\d", words)) else None


def _spelling(text: str) -> str:
    return " ".join(re.split(r"[\s_]+|(?<=\w)-(?=\w)", text.strip(_DECORATION.replace("#", "")).casefold()))


def as_label(text: str, labels: Labels) -> str | None:
    """The label that is the whole text, whatever its case and the marks around it."""
    if text in labels:
        return text
    same = [label for label in labels if _spelling(label) == _spelling(text)]
    return same[0] if len(same) == 1 else None


@lru_cache(maxsize=64)
def _pattern(labels: Labels) -> re.Pattern[str]:
    """The longest first, so that `not spam` isn't read as `spam`."""
    spellings = (r"[\s_-]+".join(map(re.escape, _spelling(label).split())) for label in labels)
    either = "|".join(sorted(spellings, key=len, reverse=True))
    return re.compile(rf"(?<![a-z\d_-])(?<!\d\.)(?:{either})(?![a-z\d_+#]|[-.]\w)", re.I)


def _may_be_stray(label: str) -> bool:
    """A number, a letter or a word such as `no` turns up in any text, so only a statement of it counts."""
    return bool(re.fullmatch(r"[-+\d.]+|[A-Za-z]|(?i:no|none|other)", label) or FUNCTION_WORD.fullmatch(label))


def _named(text: str, labels: Labels) -> set[str]:
    """The labels that the text puts forward, and doesn't deny, suppose or ask about."""
    named = set()
    for found in _pattern(labels).finditer(text):
        label, before = as_label(found[0], labels), sentence_before(text, found.start())
        is_asked = re.match(r"[^.!\n]*\?", text[found.end() :])
        is_denied = _NEGATION.search(before) or _DISMISSAL.match(text, found.end())
        if label and not (_may_be_stray(label) or is_denied or is_asked or is_supposed(text, found.start())):
            named.add(label)
    return named


def _label_in_statement(statement: str, labels: Labels) -> str:
    """Raises `Unsure` unless the words after a cue give one of the labels."""
    statement = re.sub(r"\\text\w*", "", statement[:_READ]).lstrip(_DECORATION)
    sentence = next(iter(_SENTENCE.findall(statement)), "")
    opening, clause = _pattern(labels).match(statement), _first_clause(statement)
    named = _named(clause, labels)
    if opening and (label := as_label(opening[0], labels)):
        rest = statement[opening.end() :]
        if re.match(r"\W*(?:or|and)\b|\s*[/?]", rest) and (_pattern(labels).search(rest[:40]) or rest[:1] == "?"):
            raise Unsure(HEDGED)
        if not (_may_be_stray(label) and _first_clause(f"-{rest}") != "-"):
            named = {label}
    if len(named) > 1:
        raise Unsure(HEDGED)
    if not named:
        raise Unsure(DENIED if _pattern(labels).search(sentence) and _NEGATION.search(clause) else OTHER_LABEL)
    if after_retraction(label := named.pop(), statement) is not None:
        raise Unsure(WITHDRAWN)
    return label


def _statements(text: str) -> list[str]:
    """What follows each cue of a label or of an answer, the last first."""
    marks = (mark for mark in marks_in(text) if not (mark.rule == PHRASE and is_supposed(text, mark.start)))
    found = [(mark.start, mark.content) for mark in marks] + [(cue.start(), text[cue.end() :]) for cue in _cues(text)]
    return [statement for _, statement in sorted(found, reverse=True)]


def listed_label(text: str, labels: Labels, cut_off: bool = False) -> str:
    """The one of the labels that a reply gives. Raises `Unsure` with the reason if it gives none."""
    text, doubts = _ends(text), list[Unsure]()
    for statement in _statements(text):
        try:
            return _label_in_statement(statement, labels)
        except Unsure as doubt:
            if str(doubt) != OTHER_LABEL:
                raise
            doubts.append(doubt)  # It may state something else, such as a score, after its label.
    if doubts or cut_off:
        raise Unsure(OTHER_LABEL)
    sentences = [sentence for sentence in _SENTENCE.findall(text) if sentence.strip(_DECORATION)] or [""]
    if bare := as_label(text, labels) or as_label(sentences[-1], labels) or as_label(sentences[0], labels):
        return bare
    if field := as_label(sentences[-1].rpartition(":")[2], labels):
        return field
    if opening := as_label(sentences[0].partition(", ")[0], labels):
        return opening
    named = set() if is_refusal(sentences[-1]) else _named(sentences[-1], labels) or _named(text, labels)
    if len(named) != 1:
        raise Unsure(SEVERAL_LABELS if named else NO_LABEL)
    return named.pop()
