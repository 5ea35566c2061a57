"""Numbers that are spelled out in English."""

import re

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: value for value, word in enumerate(_SMALL.split())}
_VALUES |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "eighth": 8, "tenth": 10}

_DIGIT = "|".join(_SMALL.split()[1:10])
_UNDER_100 = rf"(?:(?:{_TENS.replace(' ', '|')})(?:[ -](?:{_DIGIT}))?|{_SMALL.replace(' ', '|')})\b"
_UNDER_1000 = rf"{_UNDER_100}(?: hundred(?: (?:and )?{_UNDER_100})?)?"
_NUMERAL = re.compile(
    rf"(minus |negative )?({_UNDER_1000}(?: thousand(?: (?:and )?{_UNDER_1000})?)?)(?:[ -]({'|'.join(_PARTS)})s?)?"
    r"(?=$| [a-z]+$)",
    re.I,
)
_IN_A_SENTENCE = re.compile(rf"\b{_UNDER_1000}(?: thousand(?: (?:and )?{_UNDER_1000})?)?", re.I)


def in_digits(answer: str) -> str:
    """The answer with its opening number in digits: `twenty-one days` becomes `21 days`.

    A longer phrase that begins with a number may be a title, and stays.
    """
    if not (numeral := _NUMERAL.match(answer)):
        return answer
    thousands = value = 0
    for word in re.findall(r"[a-z]+", numeral[2].lower()):
        if word == "thousand":
            thousands, value = 1000 * value, 0
        else:
            value = 100 * value if word == "hundred" else value + _VALUES.get(word, 0)
    part = f"/{_PARTS[numeral[3].lower()]}" if numeral[3] else ""
    return f"{'-' if numeral[1] else ''}{thousands + value}{part}{answer[numeral.end() :]}"


def spelled_numbers(sentence: str) -> list[str]:
    """In digits, each whole number that a sentence spells out."""
    return [in_digits(words) for words in _IN_A_SENTENCE.findall(sentence)]
