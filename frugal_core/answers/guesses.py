"""Finding the answer of a reply that marks none. To add a rule, add a line to the table at the end."""

import re
from collections.abc import Callable, Iterator

from frugal_core.answers.amounts import amounts
from frugal_core.answers.blocks import FENCE, is_sentence, listed
from frugal_core.answers.choices import Choices, named_choice
from frugal_core.answers.doubts import (
    DENIED,
    HEDGED,
    REFUSED,
    Unsure,
    is_denied,
    is_refusal,
    is_second_guess,
    is_supposed,
    offers_another,
    sentence_before,
)
from frugal_core.answers.labels import closing_field, stated_label
from frugal_core.answers.letters import letters
from frugal_core.answers.notation import canonical, tidy
from frugal_core.answers.quantities import QUANTITY, with_unit
from frugal_core.answers.queries import as_query, opening_query
from frugal_core.answers.statements import LONGEST, brackets, last_quantity, plain, stated
from frugal_core.answers.vocabulary import DENIAL, FUNCTION_WORD

LABEL, BOLD = "stated label", "bold"
BARE_REPLY, CLOSING_NAME, LAST_NUMBER = WEAK_RULES = ("bare reply", "closing name", "last number")

_SHORT_REPLY = 200  # In characters. A refusal anywhere in it is about the whole question.
_CONCLUSION = re.compile(
    r"(?:^|[.!]\s|\n)(?:So|Thus|Hence|Therefore),? [^.\n]{1,200} (?:is|was|must be) "
    r"(?:the )?((?:[A-Z][\w'-]++ ?){1,4})\.?\Z"
)
_LETTERS = r"\(?[A-J]\)?(?:(?:,| and|, and) \(?[A-J]\)?)*(?![\w'’])"
_ENDORSED = re.compile(
    rf"\b(?i:(?:go|going) with|choose|pick|select|matches|corresponds to|(?:it|that|which)(?: is|'s)|so|therefore,?)"
    rf" (?:(?:option|choice|answer) ({_LETTERS})|(\([A-J]\))|([A-J])(?=[.!]|$))(?! (?:is|are|can|does|has)\b)"
    rf"|(?<![\w)])({_LETTERS}) (?:is|are|seems|looks|fits|(?:must|would) be) (?:both |the )?(?:only |most )?"
    r"(?:correct|right(?! angle)|best|answer)\b"
)
_BOLD = re.compile(r"(?<![\w*)])\*\*(?=\S)([^*\n]{1,200})(?<=[^\s:])\*\*(?![\w:])")
_SMALL_TALK = re.compile(
    r"\b(?:hm+|um+|ok(?:ay)?|well|wait|sorry|thanks?|done|hello|hi|(?:good)?bye|sure|unsure|unknown|maybe|perhaps"
    r"|no|none|nothing|let|step|final|answer|solution|question|think\w*)\b",
    re.I,
)


def _ending(text: str) -> str:
    return plain(text[-2 * LONGEST :])


def _both_ends(text: str) -> str:
    return plain(text if len(text) < 2 * LONGEST else text[:LONGEST] + "\n" + text[-LONGEST:])


def _verdict(text: str) -> str | None:
    """The bare yes or no with which a reply opens or closes, or the choice that is its first or last line."""
    text = _both_ends(text)
    closing = re.search(r"(?:^|[.,:!?]\s+|\n)(yes|no)[.!]?\Z", text[-40:], re.I)
    if word := closing or re.match(r"(yes|no)[.,!]", text, re.I):
        if not closing and re.search(rf"\b(?:but|actually|in fact),? (?!{word[1]})(?:yes|no)[,.!]", text, re.I):
            raise Unsure(HEDGED)
        return word[1]
    lines = text.splitlines()
    choices = [line for line in lines if letters(tidy(line))]
    # Several such lines go through the choices, or are a lettered list of steps.
    return stated(choices[0]) if len(choices) == 1 and choices[0] in (lines[0], lines[-1]) else None


def endorsed_choice(text: str) -> str | None:
    """The letters of the choice that the text endorses, as in `I would go with option B` or `C is correct`."""
    text = _both_ends(text)
    for found in reversed(list(_ENDORSED.finditer(text))):
        lead = re.split(r"[,;]", sentence_before(text, found.start()))[-1]
        if not (is_supposed(text, found.start()) or re.search(r"(?:\bnot|n't|\bnever|\bnor) (?:option )?$", lead)):
            chosen = ", ".join(letters(found[found.lastindex or 0]))
            if is_second_guess(text, found.start()) or offers_another(chosen, text[found.start() :]):
                raise Unsure(HEDGED)
            return chosen
    return None


def _bold(text: str) -> str | None:
    """The only words in bold of the last sentence, unless they are a heading, a label or a mere stress."""
    sentence = re.split(r"(?<=[.!?])\s+|\n", text[-LONGEST:])[-1]
    found = list(_BOLD.finditer(sentence))
    if len(found) != 1 or DENIAL.search(sentence) or is_refusal(sentence) or re.search(r"\bor\b|\?", sentence):
        return None
    [bold] = found
    is_complement = re.search(r"(?:\b(?:is|are|was|were|be)(?: the| an?)?|:) $", sentence[: bold.start()])
    if QUANTITY.match(bold[1].lstrip("$€£")):
        return stated(sentence[bold.start() :])
    return stated(bold[1]) if is_complement and not QUANTITY.search(sentence[bold.end() :]) else None


def _query(text: str) -> str | None:
    """The SQL in the last fence, or that with which the reply opens. What follows a query only explains it."""
    fenced = [block.strip() for block in FENCE.findall(text)[-1:]]
    return next(filter(as_query, fenced), None) or opening_query(text)


def _closing_block(text: str) -> str | None:
    """The fence, list or line with which a reply ends, after a colon that leads up to it."""
    text = text[-2 * LONGEST :]
    *before, block = re.split(r":\**[ \t]*\n|(?<= is): |(?<= are): ", text)
    if not before and not text.startswith("```"):
        return None
    if fenced := FENCE.fullmatch(block.strip()):
        is_program = re.search(r"[=(:;]", fenced[1]) and not brackets(fenced[1].strip())
        return None if is_program else fenced[1]
    block = block.strip()
    is_last = not re.search(r"\n\s*\n|[=:]", block) and not is_sentence(block.rpartition("\n")[2])
    return (listed(block) or _bare(block)) if is_last else None


def _bare(text: str) -> str | None:
    """The whole reply, if it is no sentence but a name, a row of words or numbers, a date or brackets."""
    if "\n" in text or len(text) > LONGEST:
        return listed(text) if re.fullmatch(r"[-\d.,\[\]\s]+", text) else None
    if signs := brackets(text):
        return signs
    if FUNCTION_WORD.search(text) or _SMALL_TALK.search(text):
        return None
    words = text.strip('*`"')
    is_name = re.fullmatch(r"(?:[^\W\d_a-z][\w'’-]* ?){1,4}+\.?", words) and not re.search(r"[\u3040-\u9fff]", words)
    is_row = re.fullmatch(r"[a-z][a-z'&-]*+(?:,? [a-z'&-]++)*+|\[?-?[\d.]++(?:(?:,? |[/-])-?[\d.]++){2,}+\]?", words)
    return words if is_name or is_row else None


def _closing_name(text: str) -> str | None:
    """The name on which a reply concludes, as in `Thus the capital is Lima.`"""
    found = _CONCLUSION.search(_ending(text))
    return found[1] if found and not (DENIAL.search(found[0]) or re.search(r"\d|\b(?:or|if)\b", found[0])) else None


def _last_number(text: str) -> str | None:
    """The reply's last number. One that is denied is passed over, but only for another in its own sentence."""
    text = _ending(text)
    numbers = list(QUANTITY.finditer(text))
    if not numbers:
        return None
    opening = numbers[-1].start() - len(sentence_before(text, numbers[-1].start()))
    if is_refusal(text[opening:] if len(text) > _SHORT_REPLY else text):
        raise Unsure(REFUSED)
    given = [each for each in numbers if each.start() >= opening and not is_denied(text, *each.span())]
    if not given:
        raise Unsure(DENIED)
    last = given[-1]
    if last is not numbers[-1]:
        return with_unit(text, last)
    answer, lead = last_quantity(text), sentence_before(text, last.start())
    is_whole = answer and (", " in answer or len(amounts(canonical(answer))) > 1)
    is_mooted = re.search("answer|whether", lead) and is_supposed(text, last.start())
    is_asked = is_mooted or re.match(r"[^.!\n]*\?", text[last.end() :])
    is_open = re.search(r"\b(?:(?<!no )(?<!not )(?:more|less|fewer|greater) than|between \S+ and) \W?$", lead)
    is_second = len(given) > 1 and offers_another(given[-2][0], text[given[-2].start() :])
    if is_asked or is_open or (is_second and not is_whole):
        raise Unsure(HEDGED)
    return answer


def guesses(choices: Choices) -> Iterator[tuple[str, Callable[[str], str | None]]]:
    """The rules for guessing an answer, each with its name, the surest first."""
    yield LABEL, stated_label
    yield "bare verdict", _verdict
    yield "endorsed choice", endorsed_choice
    yield "named choice", lambda text: named_choice(_ending(text), choices)
    yield "query", _query
    yield BOLD, _bold
    yield "closing block", _closing_block
    yield "closing field", closing_field
    yield BARE_REPLY, _bare
    yield CLOSING_NAME, _closing_name
    yield LAST_NUMBER, _last_number
