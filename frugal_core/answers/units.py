"""Words after a number. A scale multiplies it. A unit may be left out or converted, but not exchanged for another."""

import re
from collections import Counter
from fractions import Fraction
from typing import NamedTuple

from frugal_core.answers.vocabulary import FUNCTION_WORDS, OPERATIONS

SCALES = {
    **{"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12},
    **{"quadrillion": 10**15, "lakh": 10**5, "crore": 10**7, "万": 10**4, "亿": 10**8},
}
SCALE = f"(?i:{'|'.join(SCALES)})s?(?![a-z])"
CURRENCIES = {"$": "dollar", "€": "euro", "£": "pound", "¥": "yuan", "₹": "rupee"}

# A line holds the units that convert into each other: the spellings of each, without the plural's s, and its size.
_MEASURES = """
    s sec second 秒, ms millisecond 1/1000, min minute 分钟 60, h hr hour 小时 3600, day 天 86400, wk week 周 604800
    month 个月, yr year 年 12, decade 120, century centurie 1200
    m metre meter 米, nm nanometre nanometer 1e-9, mm millimetre millimeter 毫米 0.001, \
        cm centimetre centimeter 厘米 0.01, km kilometre kilometer 千米 公里 1000, in inch inche 0.0254, \
        ft foot feet 0.3048, yd yard 0.9144, mi mile 1609.344
    g gram 克, mg milligram 0.001, kg kilo kilogram 千克 公斤 1000, tonne 吨 1e6, oz ounce 28.349523125, \
        lb pound 453.59237
    l litre liter 升, ml millilitre milliliter 毫升 0.001
    cup, tsp teaspoon 1/48, tbsp tablespoon 1/16, pint 2, quart 4, gal gallon 16
    dollar usd buck 美元, cent 0.01
    j joule, kj kilojoule 1000, cal calorie 4.184, kcal 4184, kwh 3600000
    w watt, kw kilowatt 1000
    v volt, mv millivolt 0.001, kv 1000
    amp ampere, ma milliamp 0.001
    hz hertz, khz 1000, mhz 1e6, ghz 1e9
    pa pascal, kpa 1000, atm 101325
    mol mole, mmol 0.001
    n newton, kn 1000
    ev, kev 1000, mev 1e6
"""
_UNCONVERTED = (
    "c celsius, f fahrenheit, k kelvin, degree deg 度, radian rad, ohm omega ω, euro eur, yuan yen rmb 元, "
    "rupee inr, ton, acre, hectare, bit, byte, kb kilobyte, mb megabyte, gb gigabyte, tb terabyte, rpm, lightyear"
)
# Words that say which way a quantity runs. Those between two commas mean the same.
_DIRECTIONS = (
    "am, pm, bc bce, ad ce, north, south, east, west, clockwise, anticlockwise counterclockwise, "
    "up upward more increase gain profit higher, down downward less fewer decrease loss lower"
)
# These stand between a number and the rest of its sentence, and name nothing.
_FILLERS = "total|left|remain|remaining|altogether|overall|exactly|approximately|respectively|old|long|only|now|unit"
_REWRITES = (
    (r"\bmph\b", "mi/h"),
    (r"\bk[mp]h\b", "km/h"),
    (r"\blight[ -]year", "lightyear"),
    (r"\^ ?\{?\\circ\}?|°|\\degree", " degree "),
    (r"\bdeg(?:rees?)? +(?=(?:[cf]|celsius|fahrenheit|kelvin)\b)", ""),
    (r"(?:\b(?:square|sq\.?) |平方)(\w+)|(\w+) squared", r"\1\2^{2}"),
    (r"(?:\b(?:cubic|cu\.?) |立方)(\w+)|(\w+) cubed", r"\1\2^{3}"),
    (r"(?<=\w) (?:per|an?|each|every) |每", "/"),
    (r"\\cdot|\bin (?=\w)", " of "),
)


class _Measure(NamedTuple):
    dimension: str
    size: Fraction


def _measures() -> dict[str, _Measure]:
    known: dict[str, _Measure] = {}
    for line in (*_MEASURES.strip().splitlines(), *_UNCONVERTED.split(",")):
        for unit in line.split(","):
            spellings = unit.split()
            size = Fraction(spellings.pop()) if spellings[-1][0].isdigit() else Fraction(1)
            known |= dict.fromkeys(spellings, _Measure(line.split()[0].rstrip(","), size))
    return known


_KNOWN = _measures()
_DIRECTION = {word: words.split()[0] for words in _DIRECTIONS.split(", ") for word in words.split()}
_SPELLINGS = sorted((*_KNOWN, *_DIRECTION), key=len, reverse=True)
_NAMED = "|".join(word for word in _SPELLINGS if len(word) > 1 and word.isascii() and word != "in")
_CHINESE = "(?:平方|立方)?(?:{})".format("|".join(word for word in _SPELLINGS if word >= "\u4e00"))
# Other letters, and other words with no vowel, are more likely variables: `2 x`, `\frac12 mgh`.
_KNOWN_WORD = (
    rf"(?:(?i:(?:{_NAMED})s?|sq|cu|square|cubic|mph|kph|kmh|in(?! ?[a-z]))|[mglshACFJKLNTVW]"
    r"|\\Omega|\\mu ?[a-zA-Z]|[Ωμµ][a-zA-Z]?)(?![A-Za-z])"
)
_OTHER_WORD = rf"(?!{SCALE}|(?:and|or|{OPERATIONS})\b)(?=[A-Za-z]*[aeiouyAEIOU])[A-Za-z]{{3,}}(?![A-Za-z])"
_POWER = r"(?: ?\^\{-?\d\})?"
_DEGREES = r" ?(?:\^ ?\{?\\circ\}?|°|\\degree)(?: ?[CF]\b)?"
_ATTACHED = rf"{_DEGREES}|(?<=\d)(?:(?:{_NAMED})s?|[mgh])\b{_POWER}"

_WORD = rf"(?>{_KNOWN_WORD}|{_OTHER_WORD})\.?{_POWER}"
_UNIT = re.compile(
    rf"(?:(?<=[\d}})%])|(?<=\\pi)|(?<=llion)|(?<=thousand)|(?<=hundred)|(?<=dozen)|(?<=[万亿]))"
    rf"(?:{_ATTACHED}| {_WORD}| \({_WORD}(?: [A-Za-z]+)*\)| ?(?![万亿])[\u4e00-\u9fff/]+)"
    rf"(?:(?: ?(?:/|\\cdot) ?|[ -])(?>{_WORD}|of|in|an?))*$"
)


def _phrase(word: str, chinese: str) -> re.Pattern[str]:
    rate = rf"(?: ?(?:/|\\cdot) ?| (?:per|an?|each|every) ){_KNOWN_WORD}"
    return re.compile(rf"(?:(?:{_ATTACHED}| {word}|{rate}){_POWER}){{1,6}}| ?{chinese}(?:[/每]{_CHINESE})?")


MEASURE = _phrase(_KNOWN_WORD, _CHINESE)  # As it follows a number in prose: ` miles per hour`.
MEASURE_OR_NOUN = _phrase(rf"(?:{_KNOWN_WORD}|(?!(?i:{FUNCTION_WORDS}|{_FILLERS})\b){_OTHER_WORD})", _CHINESE)


class Unit(NamedTuple):
    """What the words after a number say: what is measured or counted, at what size, and in which direction."""

    dimensions: frozenset[tuple[str, int]] = frozenset()  # Each with its power.
    size: Fraction = Fraction(1)
    nouns: frozenset[str] = frozenset()  # What is counted, where nothing is measured.
    directions: frozenset[str] = frozenset()
    period: Fraction | None = None  # That of a wage or a daily amount, which the question may already have given.

    def fits(self, other: "Unit") -> bool:
        """Whether the two can describe one quantity: neither says anything that the other contradicts."""
        if self.dimensions and other.dimensions:
            same_kind = self.dimensions == other.dimensions
        else:
            same_kind = _nested(self.nouns | self.dimensions, other.nouns | other.dimensions)
        same_period = None in (self.period, other.period) or self.period == other.period
        return same_kind and same_period and _nested(self.directions, other.directions)


def _nested(first: frozenset[object], second: frozenset[object]) -> bool:
    return first <= second or second <= first


def _singular(word: str) -> str:
    return word if word in _KNOWN or word in _DIRECTION else word.removesuffix("s")


def _read(phrase: str) -> Unit:
    phrase = re.sub(r"\bA\b", "amp", phrase).lower()
    for pattern, replacement in _REWRITES:
        phrase = re.sub(pattern, replacement, phrase)
    powers, size, period = Counter[str](), Fraction(1), None
    nouns, directions, is_named = set[str](), set[str](), False
    for per, written, exponent in re.findall(r"(/?) ?([^\W\d_]+)(?: ?\^\{(-?\d)\})?", phrase):
        word, power = _singular(written), int(exponent or 1) * (-1 if per else 1)
        if word in _DIRECTION:
            directions.add(_DIRECTION[word])
        elif not (measure := _KNOWN.get(word)):
            is_named = is_named or bool(per or re.fullmatch(FUNCTION_WORDS, written))
            if not is_named and word.isascii() and not re.fullmatch(_FILLERS, word):
                nouns.add(re.sub(r"(?:ie|[ey])$", "", word))  # `boxes` and `box` have one stem.
        elif per and measure.dimension in ("s", "month") and not ("m" in powers and measure.size <= 3600):
            period = measure.size
        elif power < 0 or measure.dimension not in powers:
            powers[measure.dimension] += power
            size *= measure.size**power
    return Unit(frozenset(powers.items()), size, frozenset(() if powers else nouns), frozenset(directions), period)


def split_unit(answer: str) -> tuple[str, Unit]:
    """A canonical answer without its unit, and that unit."""
    if based := re.fullmatch(r"(-?\d[\d.]*)_\{?(\d+)\}?", answer):  # The base, too, may be left out.
        return based[1], Unit(nouns=frozenset({f"base {based[2]}"}))
    unit = _UNIT.search(answer)
    return (answer[: unit.start()], _read(unit[0])) if unit else (answer, Unit())
