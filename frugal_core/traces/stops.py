"""The marks that look like the end of a sentence and aren't. To add a kind, add a line to `_FALSE_STOPS`."""

import re
from collections.abc import Callable
from typing import NamedTuple

CONTEXT = 300  # Characters on each side, which bounds the time a mark takes.


class Stop(NamedTuple):
    """A punctuation mark that may end a sentence, with the text on each side."""

    before: str  # The sentence so far.
    mark: str  # With any closing brackets and quotation marks.
    after: str

    def follows(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """The match of `pattern` just before the mark. The pattern ends in `$`, and matches a few words at most."""
        return pattern.search(self.before, max(0, len(self.before) - 30))

    @property
    def goes_on(self) -> bool:
        """Whether what comes next on this line could be the same sentence: it doesn't begin with a capital."""
        return bool(_NO_CAPITAL.match(self.after))


_NO_CAPITAL = re.compile(r"[ \t]+[a-z\d(\[+\-−=/*×·^<>,;:à-ÿ\u03b1-\u03c9\u0430-\u044f]")
_ALWAYS_GOES_ON = re.compile(
    r"\b(?:(?i:e\.g|i\.e|vs|viz|cf|approx|mrs?|dr|prof|figs?|eqn?s?|resp|z\. ?B|d\. ?h|bzw|vgl)|Ms|St|Mt|Sr|Sra)$"
)
_BEFORE_A_NUMBER = re.compile(
    r"(?<!answer is )\b(?i:nos?|nr|pp?|vol|ch|chap|sec|sect|thm|lem|prop|cor|def|ex|refs?|tab|ca|art|pt"
    r"|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)$"
)
_MAY_GO_ON = re.compile(
    r"\b(?:(?:[A-Za-z]{1,2}\.)+[A-Za-z]|etc|al|sq|cu|ft|in|yd|lbs?|oz|mins?|max|secs?|hrs?|avg|deg|incl|est|const"
    r"|Inc|Ltd|Co|Jr)$"
)
_SHORT_WORD = re.compile(r"(?<!\S)\(?(?:[A-Za-z]{2,7}|\d{1,2})$")
_SMALL_WORD = re.compile(r" +(?!(?:sin|cos|tan|log|ln|gcd|lcm|mod|det|lim|d[a-z]|[a-z][xyz]) (?![a-z]{3}))[a-z]{2,} ")
_INITIAL = re.compile(r"(?<![\w'’])[A-Z]$")
_MORE_OF_A_NAME = re.compile(r"(?:(?<![\w'’])[A-Z]\. ?|[a-z,] [A-Z][a-z]+ |\b(?:Dr|Prof|Mrs?|Ms)\. |\bdue to )[A-Z]$")
_SURNAME = re.compile(r" +([A-Z][a-z]+)\b(?<!ing)(?<!ly)")
_OPENERS = re.compile(
    "After|All|Also|An|And|Are|As|At|Because|Both|But|By|Can|Check|Do|Does|Each|First|For|From|Given|He|Hence|Here|Hmm"
    "|How|However|If|In|Is|It|Its|Let|Maybe|Next|No|Not|Note|Now|Okay|On|Or|Our|Option|Perhaps|She|Since|So|Suppose|That"
    "|The|Their|Then|There|Therefore|These|They|This|Thus|To|Wait|We|What|When|Which|With|Yes|You"
)
_STEP = re.compile(r"[\s#*+•>-]*+(?:Step )?(?:\d{1,3}|[a-zA-Z]|[ivx]{2,4}|[IVX]{2,4})\**")
_ITEM = re.compile(r"(:|[,;]|\band|\bor|\bthen) (\d{1,2})$")
_FACTOR = re.compile(r"(?:[\d)}]|(?<![A-Za-z'’])[A-Za-z])$")


def _abbreviation(stop: Stop) -> bool:
    if stop.mark != ".":
        return False
    if stop.follows(_ALWAYS_GOES_ON) or (stop.follows(_BEFORE_A_NUMBER) and re.match(r" \(?\d", stop.after)):
        return True
    return stop.goes_on and bool(stop.follows(_MAY_GO_ON))


def _before_a_small_letter(stop: Stop) -> bool:
    """Whether a small letter follows the stop in a capitalised sentence: `Each dept. has`, `steps 1. count`."""
    is_capitalised = stop.before.lstrip()[:1].isupper()
    return stop.mark == "." and is_capitalised and bool(_SMALL_WORD.match(stop.after) and stop.follows(_SHORT_WORD))


def _initial(stop: Stop) -> bool:
    if stop.mark != "." or not stop.follows(_INITIAL):
        return False
    if re.match(r" [A-Z]\. ?[A-Z]", stop.after):
        return True
    surname = _SURNAME.match(stop.after)
    return bool(surname and not _OPENERS.fullmatch(surname[1]) and stop.follows(_MORE_OF_A_NAME))


def _step_number(stop: Stop) -> bool:
    line = stop.before.rpartition("\n")[2]
    return stop.mark.rstrip("*") == "." and bool(re.match(r"[ \t]+\S", stop.after) and _STEP.fullmatch(line))


def _item_in_a_line(stop: Stop) -> bool:
    """Whether the stop numbers an item, as in `Two cases: 1. It is even, 2. It is odd.` The numbers must count up."""
    if stop.mark != "." or not (item := stop.follows(_ITEM)):
        return False
    if item[1] == ":":
        return item[2] == "1" and bool(re.match(r".*(?:[,;.]|and|or|then) 2\. ", stop.after))
    return f" {int(item[2]) - 1}. " in f" {stop.before}"


def _ellipsis(stop: Stop) -> bool:
    is_ellipsis = stop.mark.startswith(("..", "…")) or stop.before.endswith(". . ")
    return (is_ellipsis and stop.goes_on) or stop.after.startswith(" .")


def _factorial(stop: Stop) -> bool:
    is_operand = stop.goes_on or bool(re.match(r"[=/×*)]| [A-Z]!| \\[a-z]", stop.after))
    return stop.mark[0] in "!\uff01" and is_operand and bool(stop.follows(_FACTOR))


def _inner_sentence(stop: Stop) -> bool:
    """Whether the mark ends only a quotation or an aside, as in `"Is it even?" she asks` or `(is it?) holds`."""
    is_closed = stop.mark[-1] in "\"'”“’»«)]」』\uff09$"
    return is_closed and bool(re.match(r" +[a-z=/*+×à-ÿ]|[と,\uff0c]", stop.after))


_FALSE_STOPS: tuple[Callable[[Stop], bool], ...] = (
    _ellipsis,
    _abbreviation,
    _before_a_small_letter,
    _initial,
    _step_number,
    _item_in_a_line,
    _factorial,
    _inner_sentence,
)


def ends_sentence(stop: Stop) -> bool:
    return not any(is_false(stop) for is_false in _FALSE_STOPS)
