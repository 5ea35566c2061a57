"""Reads the answer out of the words that follow a cue such as "the answer is"."""

import re
from collections.abc import Callable
from functools import lru_cache

from frugal_core.answers.amounts import amounts, restates, share_of
from frugal_core.answers.doubts import DENIED, HEDGED, REFUSED, UNCLEAR, Unsure, is_denied, is_refusal
from frugal_core.answers.equations import result
from frugal_core.answers.latex import FORMULA, as_latex, without_delimiters
from frugal_core.answers.letters import labelled, letters
from frugal_core.answers.literals import day
from frugal_core.answers.markup import without_markdown
from frugal_core.answers.notation import REMEMBERED, canonical, items, shown, tidy
from frugal_core.answers.quantities import QUANTITY, closing_maths, first_word, leading_maths, masked, with_unit
from frugal_core.answers.units import MEASURE, MEASURE_OR_NOUN, split_unit
from frugal_core.answers.vocabulary import DENIAL, FUNCTION_WORD, FUNCTION_WORDS, OPERATIONS

LONGEST = 1000
_SENTENCE_END = re.compile(r"(?<!\b[A-Ja-j])\.(?:\s|$)|\.\s(?![\d$])|(?<![\dn)])!|[!?](?:\s*$|\s(?=[A-Z]))|[\n。]")
_END_OF_WORDS = re.compile(
    r"(?:(?<!\b[A-Z])(?<!\b(?:St|Dr|Mr|Ms|Mt|Jr|vs))(?<!\bMrs)(?<!\.[a-z])\.|[!?])(?:\s|$)|[\n。]"
    rf"|\.\s(?=(?i:{FUNCTION_WORDS})\b(?!\.))"
)
# Where the answer is over, and a reason, a condition or a check begins.
_ASIDE = re.compile(
    r"[ ,(](?:since|because|as|when|whenever|where|which|if|given|so|but|not|while|i\.e|check)\b"
    r"| (?:with|for|after|at)(?= [a-z] ?=| 000)"
    r"|—|(?<=[\d%]) \((?=[^a-z]*\)|[^)]*[a-z]{3})"
)
_CONCESSION = "(?:even |al)?though|even if|whereas|despite"
# Any word may be part of a name or of a list, so after words it takes more to show that.
_ASIDE_OF_WORDS = re.compile(
    rf" ?[(—]| [-–] |; (?=\S+ \S+ \S)|[,;] (?=(?:not|but|because|since|as|so|which|who|where|{_CONCESSION})\b \w"
    rf"|(?:{FUNCTION_WORDS}|\w+['’]s) [^,]+$)"
    rf"(?!and |or )| (?:because|since|as(?= (?:it|they|he|she|there)\b)) (?=.*\b(?:{FUNCTION_WORDS})\b)|,(?=因为|即)"
    r"|,? (?:based on|due to|owing to|given the) |, given "
)
_SECOND_THOUGHT = re.compile(r"\b(?:or|maybe|perhaps|possibly|(?:could|might|may) (?:also )?be|also possible)\b")
_FILLER = re.compile(
    r", [a-z ]{1,30}, |(?:(?:therefore|thus|then|indeed|clearly|simply|probably|likely|most|about|approximately"
    r"|roughly|exactly|definitely|certainly|actually|just|either|equal to),? )+|(?:\\approx|~) ?"
)
# What follows the cue speaks of the answer, or sets out to find it.
_REMARK = re.compile(
    r"(?:\w+ed|found|given|shown|written) (?:by|from|in|on|as|to|with|using|above|below)\b|as (?:follows|\w+ed|shown)"
    r"|(?:in|of) (?:the|an?|terms|\w+est)\b|(?:in)?(?:correct|right|wrong|consistent|reasonable|unique|helpful|clear)"
    rf"(?:$|,? (?:{FUNCTION_WORDS})\b)|(?:the same|what|how)\b|that$|.*:$"
    r"|(?:Let(?:['’]s| [a-z]+)|To [a-z]+|First,|Step \d"
    r"|We (?:need to|have to|want to|know)|Here|I will|I'll|In order)(?![a-z])"
)
# The answer is a condition on a number, and not that number.
_BOUND = re.compile(
    r"(?:\b(?:than|between|at (?:least|most)|over|under|above|below|up to|(?:divisible|divided) by"
    r"|(?:multiple|factor) of"
    r"|half(?: of)?|twice|root of|minus)|[<>]=?|\\[lg]eq?) \W?$"
)
_CIRCUMSTANCE = re.compile(
    r"\b(?:after|before|in|for|over|with|on|at|from|per|during|within|the|all|those|to [a-z]+) \W?$", re.I
)
_OUTCOME = re.compile(r"(?:\b(?:is|are|was|were|be|equals|total of)|[是为有共]) ?\W?$")
# The number goes on after a word: `3 out of 4`, `25% of 80`, `5 to 7`, `2 remainder 1`, `5 feet 3 inches`.
_GOES_ON = re.compile(
    rf" ?(?:(?:[A-Za-z]+ )?(?:out of|to|by|over)|of|(?<=\b1 )in|(?!(?:{FUNCTION_WORDS})\b)[^\W\d_]+) ?\$?\d"
    rf"| (?:{OPERATIONS})\b"
)
_OPEN_ENDED = re.compile(r"\S*\d\S*(?: [a-z]+)? (?:or|and) (?:more|less|fewer|greater|higher|lower|above|below|up)$")
_UNMARKED_LETTER = re.compile(
    r"(?:[Oo]ption |[Cc]hoice )?([B-HJ]|A(?= \d| ?[^\x00-\x7f]))"
    r"(?: (?=[\d$]|[A-Za-z]{2})| ?(?=[^\W\x00-\x7f\u0370-\u03ff]))"
)
_SCORE_OR_RANGE = re.compile(r"\d+-\d+")
_LIKE_A_CHOICE = re.compile(r"(?:[A-Z]\. ?){2,}[A-Z][a-z]|I(?:,| and) I[IV]")  # Initials, and Roman numerals.
_CODE = re.compile(r"[\s:*]*`([^`\n]*[A-Za-z][(_.\[][^`\n]*)`(?:[.\n]|\s*$)")
_YES_NO = re.compile(r"(yes|no|true|false)(?=[.,!:;]|$| - | \()", re.I)
_BRACKETS = re.compile(r"""[\s:*`"']*+((?:[][(){}<>],? *+)++)[*`"']*+(?:\.(?!\d)|$|(?<![\[({ ]) *\r?\n)""")


@lru_cache(maxsize=REMEMBERED)
def plain(text: str) -> str:
    """The text as the readers take it: without Markdown, and with its maths in LaTeX."""
    return as_latex(without_markdown(text)).strip()


def _before(boundary: re.Pattern[str], text: str) -> str:
    found = boundary.search(masked(text))
    return text[: found.start()].strip(" ,") if found else text


def brackets(text: str) -> str | None:
    """The run of brackets that is the text's whole first sentence."""
    found = _BRACKETS.match(text.rstrip())
    return found[1].strip() if found else None


def _choice(clause: str) -> str | None:
    """The choice in a clause such as `B`, `(B) and (D)`, `B. The mantle` or `D 300 K`.

    A number after the letter is kept, since the gold may be that.
    """
    clause = tidy(without_delimiters(clause))
    if len(several := letters(clause)) > 1:
        return (" or " if re.search(r"\bor\b|或", clause) else ", ").join(several)
    first = next(iter(items(clause)), "")
    if label := labelled(first):
        letter, text = label
        if not text and first.islower():
            return first
    elif unmarked := _UNMARKED_LETTER.match(first):
        letter, text = unmarked[1], first[unmarked.end() :]
        if re.fullmatch(r"[a-z]+", text):
            return first  # `E major`
    else:
        return None
    number, _ = leading_maths(text)
    return f"({letter}) {_maths(text)}" if QUANTITY.search(number) else letter if letter <= "J" else f"({letter})"


def _yes_or_no(clause: str) -> str | None:
    word = _YES_NO.match(clause)
    return word[1] if word and not all(_YES_NO.fullmatch(part) for part in items(clause)[1:2] or [""]) else None


def _whole_sentence(clause: str) -> str | None:
    """The last number of a clause such as `that in 5 trips it carries 70 cars`, which ends on its answer."""
    return last_quantity(clause) if clause.startswith("that ") else None


def _date(clause: str) -> str | None:
    return clause if day(canonical(clause)) else None


def _open_ended(clause: str) -> str | None:
    """The whole clause if it is open-ended, since `5 or more` isn't 5."""
    return clause if _OPEN_ENDED.match(clause) else None


def _is_formula(maths: str, prose: str) -> bool:
    """Whether what `leading_maths` found is really a formula. A letter or two before prose are only a word."""
    return bool(maths and (not prose or re.search(r"[\d\\$=+^]", maths)))


def _several(clause: str) -> str | None:
    """The values of a clause that lists several, such as `x = 3 or x = 8` or `2 hours and 45 minutes`.

    `150 minutes or 2.5 hours` is only one value, and `72, 3 more than before` is no list.
    """
    parts = items(without_delimiters(clause))
    proses = [prose for maths, prose in map(leading_maths, parts) if _is_formula(maths, prose)]
    if len(parts) < 2 or len(proses) < len(parts):
        return None
    if any(len(prose.split()) > 2 or prose.startswith(("is ", "are ")) for prose in proses):
        return None
    values = [shown(_maths(part) or part) for part in parts]
    if len(values) == 2 and " or " in clause and restates(*values):
        return values[0]
    return ", ".join(values)


def _worked_out(clause: str) -> str | None:
    """The result of working that has words in it, such as `5 pens + 3 pens = 8 pens`."""
    clause = next(iter(items(clause)), "")
    place = masked(clause).rfind("=")
    if place < 0 or first_word(clause[:place]) is None:
        return None
    # In `the line y = 2x + 1`, no number comes before the words.
    words = re.match(r"(?:[A-Za-z]{2,} )+(?=\S)", clause)
    if words and first_word(clause[words.end() : place]) is None:
        return _maths(clause[words.end() :])
    return _maths(clause[place + 1 :].strip())


def _maths(clause: str) -> str | None:
    """The formula or number with which the clause begins, and its unit."""
    first = next(iter(items(clause)), "") if not FORMULA.match(clause) else clause
    maths, prose = leading_maths(first)
    if not _is_formula(maths, prose):
        return None
    value, end = result(without_delimiters(maths)), first.index(maths) + len(maths)
    if prose and _GOES_ON.match(first, end):
        return without_delimiters(first)
    if prose and (unit := MEASURE_OR_NOUN.match(first, end)):
        with_its_unit = value + unit[0]
        if split_unit(canonical(with_its_unit))[0] == split_unit(canonical(value))[0]:
            return with_its_unit
    return value


# Each is given the first clause, and the first that finds an answer there decides.
_READERS: tuple[Callable[[str], str | None], ...] = (
    _choice,
    _yes_or_no,
    _whole_sentence,
    _date,
    _open_ended,
    _several,
    _worked_out,
    _maths,
)


def _number_in(sentence: str) -> str | None:
    """The number or formula that a sentence gives, as opposed to those that say when, where or of what."""
    formulas = list(FORMULA.finditer(sentence))
    numbers = [
        each for each in QUANTITY.finditer(sentence) if not any(f.start() <= each.start() < f.end() for f in formulas)
    ]
    places = [each for each in (*formulas, *numbers) if not is_denied(sentence, *each.span())]
    if not places:
        raise Unsure(DENIED)
    starts = sorted(len(sentence[: each.start()].rstrip("$€£")) for each in places)
    outcomes = [start for start in starts if _OUTCOME.search(sentence, 0, start)][-1:]
    given = outcomes or [start for start in starts if not _CIRCUMSTANCE.search(sentence, 0, start)] or starts
    # `She will need at least 5 buses` gives a number, and `at least 5` only bounds one.
    bound = _BOUND.search(sentence, 0, given[0])
    if bound and (not sentence[0].isupper() or not bound.start() or "than" in bound[0]):
        return sentence
    clause = _before(_ASIDE, sentence[given[0] :])
    answer = _date(clause) or _several(clause) or _worked_out(clause) or _maths(clause)
    if answer and len(QUANTITY.findall(answer)) < len([start for start in given if start < given[0] + len(clause)]):
        raise Unsure(UNCLEAR)
    return answer


def _is_name(words: str) -> bool:
    """Whether the digits in these words are part of a name or of a string: `Apollo 11`, `H2O`, `move 3 left`."""
    if re.search(r"[$\\=\u3040-\u9fff€£₹]", words):
        return False
    is_title = all(not word[0].islower() or FUNCTION_WORD.fullmatch(word) for word in words.split())
    is_short = len(words.split()) < 3
    if FUNCTION_WORD.search(words):
        return is_title and is_short and not re.search(r"\b(?:is|are|was|were|has|have|had)\b", words)
    return is_title or is_short or words[0].islower()


def _worded(text: str) -> str | None:
    """An answer that begins with a word: the number that its sentence gives, or else the words themselves."""
    sentence = _before(_END_OF_WORDS, text)
    words = _before(_ASIDE_OF_WORDS, sentence) or sentence
    if _REMARK.match(sentence) or not re.search(r"\w", words):
        return None
    if is_refusal(sentence):
        raise Unsure(REFUSED)
    if _SECOND_THOUGHT.search(sentence, len(words)):
        raise Unsure(HEDGED)
    if DENIAL.match(words) and letters(words.partition(" ")[2]):
        raise Unsure(DENIED)
    if DENIAL.match(words) and QUANTITY.search(words):  # `not 70, but 65`
        return _number_in(sentence)
    has_number = QUANTITY.search(words) or FORMULA.search(words)
    return _number_in(words) if has_number and not _is_name(words) else words


def _opening(text: str) -> str:
    return plain(text.lstrip()[:LONGEST]).lstrip(":* \n")


def begins_with_answer(text: str) -> bool:
    """Whether the text gives its answer at once and exactly, and not in a sentence about it."""
    return not re.match(
        rf"(?i:{FUNCTION_WORDS}|approximately|roughly|around)\b(?! ?=)|[a-z]{{3}}|\\approx", _opening(text)
    )


@lru_cache(maxsize=REMEMBERED)
def stated(text: str) -> str | None:
    """The answer with which `text` begins, or that its first sentence gives. Raises `Unsure` if it can't be told."""
    if signs := brackets(text[:LONGEST]):
        return signs
    if code := _CODE.match(text[:LONGEST]):
        return code[1]
    text = _opening(text)
    if filler := _FILLER.match(text):
        text = text[filler.end() :]
    sentence = _before(_SENTENCE_END, text)
    if text[len(sentence) :].startswith("?"):
        raise Unsure(HEDGED)
    clause = "" if _LIKE_A_CHOICE.match(text) else _before(_ASIDE, sentence)
    return next((answer for read in _READERS if (answer := read(clause))), None) or _worded(text)


def _closing_statement(text: str) -> str | None:
    """Several values or an equation, with which the text ends: its last number alone would be another answer."""
    sentence = re.split(r"[.!?:]\s+|\n", text)[-1]
    maths = tidy(without_delimiters(closing_maths(sentence)))
    if re.search(r" (?:and|or) ", maths):
        return _several(maths)
    whole = result(next(reversed(items(maths)), ""))
    return whole if "=" in whole and QUANTITY.search(whole) and not whole.startswith("=") else None


def _closing_compound(text: str, numbers: list[re.Match[str]]) -> str | None:
    """The compound that the last number is only a part of: `2 hours and 45 minutes`, `25% of 80`, `3-1` or a date."""
    unit = MEASURE.match(text, numbers[-1].end())
    for first in numbers[-3:-1]:
        whole = text[first.start() : (unit or numbers[-1]).end()]
        if _SCORE_OR_RANGE.fullmatch(whole):
            return whole
        if len(whole) < 60 and (len(amounts(canonical(whole))) > 1 or share_of(canonical(whole)) or day(whole)):
            return whole
    return None


def last_quantity(text: str) -> str | None:
    """The last number of a plain text with its unit, or what the formula comes to that holds it."""
    numbers, formulas = list(QUANTITY.finditer(text)), list(FORMULA.finditer(text))
    if statement := (numbers and _closing_compound(text, numbers)) or _closing_statement(text):
        return statement
    if numbers and formulas and formulas[-1].end() > numbers[-1].start() >= formulas[-1].start():
        formula = without_delimiters(formulas[-1][0])
        unit = MEASURE.match(text, formulas[-1].end())
        return _several(formula) or result(formula) + (unit[0] if unit else "")
    return with_unit(text, numbers[-1]) if numbers else None
