import random
import re
from itertools import combinations

import pytest

from frugal_core import load_votes
from frugal_core.answers import equivalent, grouping, symbolic
from frugal_core.answers.arithmetic import STAND_INS, plain_numbers, plainly_different, plainly_equal
from frugal_core.answers.equivalence import compare
from frugal_core.answers.grouping import equivalents, spellings
from frugal_core.answers.notation import canonical

# Spellings of a few things, and near misses. `@` and `#` stand for two whole numbers.
FORMS = {
    "numbers": (
        r"@|@.0|0@|+@|-@|@%|0.0@|\frac{@}{100}|@ \%|$@|@ dollars|@ cents|@ cm|@ m|@^\circ|@_9|x = @|y=@|n=@|\sqrt{@^2}"
        r"|\frac{2\cdot@}{2}|@000|@,000|@ thousand|@e3|@ \times 10^3|\{@\}|(@)|@ hours and # minutes|@ hours|not @|@:#0"
        r"|120 minutes|2 h|2|1 hour 60 minutes|$0.0@|It is @, I think|The total is @|Player @|14:30|2:30 pm"
    ),
    "fractions": (
        r"@/#|\frac{@}{#}|\dfrac@#|1/3|0.333333|0.33|33.3333%|\frac{1}{3}|@\frac12|@.5|@ 1/2|\sqrt{2}|1.414214"
        r"|\frac{2}{\sqrt2}|2^{1/2}|\pi|3.141593|pi|10^{-9}|0|0.000000001|\infty|-\infty|e|e^1|2.718282|@+#i|#i+@"
    ),
    "formulas": (
        r"@x+#|#+@x|@ x + #|@y+#|(x+@)^2|x^2+2\cdot@x+@^2|\frac{x}{@}|x/@|x|X|xy|yx|x y|\sin x|\sin(x)|f(x)|f(x)=@x+#"
        r"|y=@x+#|@x-y+#=0|2y=2(@x+#)|x=@|2x=2\cdot@|@=x|x+y=@|x+y=@=#|\sum_{k=1}^{@} k|\alpha|alpha|..."
    ),
    "collections": (
        r"@, #|#, @|@ and #|#,@,#|\{@,#\}|\{#, @\}|(@,#)|(#,@)|(@.0, #)|[@,#]|x=@, x=#|x=@, y=#|(x,y)=(@,#)|\pm @"
        r"|@, -@|x^2=@^2|@<x<#|x>@|(@,\infty)|x \in (@,#)|(0,@]\cup(@,20)|(0,20)|@%, #|0.0@, #|@ cm, # cm|@ #|@#"
        r"|\begin{pmatrix}@\\#\end{pmatrix}|\begin{pmatrix}@.0\\#\end{pmatrix}"
    ),
    "words": (
        r"yes|Yes.|true|no|False|two|2|Two|Paris|the Paris|\text{paris}|red, blue|blue and red|red blue|blue red"
        r"|B|(B)|b|B) @|@|B. Paris|A, B|AB|B and A|] )|])|St. Louis|st. louis|New-York|new york|北京|it's|@ apples"
        r"|The capital is Paris|March @, 2021|2021-03-0@|@ # 1|[@, #, 1]|@ -> # -> 1|[[@, #], [1, 2]]|"
        r"ok|OK|ko|@-#|@ - #|@-# days|SELECT a FROM t LIMIT @|select a  from t limit @;|@0% of #0|A = bh|hb|"
        "@ #\n1 2"
    ),
}


def by_all_pairs(answers):
    names = {}
    for answer in dict.fromkeys(answers):
        names[answer] = next((known for known in dict.fromkeys(names.values()) if equivalent(known, answer)), answer)
    return names


def filled(forms, rng):
    numbers = rng.sample("23456789", 2)
    return [form.replace("@", numbers[0]).replace("#", numbers[1]) for form in forms.split("|")]


@pytest.mark.slow
@pytest.mark.parametrize("kind", FORMS)
def test_no_equivalent_pair_is_passed_over(kind):
    pairs = [pair for pair in combinations(filled(FORMS[kind], random.Random(kind)), 2) if equivalent(*pair)]
    assert len(pairs) >= 10
    assert [(first, second) for first, second in pairs if not equivalents(first, [second])] == []


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 12))])
def test_the_groups_are_those_of_comparing_all_pairs(seed):
    rng = random.Random(seed)
    answers = rng.sample(filled("|".join(FORMS.values()), rng), 30 if seed else 12)
    assert spellings(answers) == by_all_pairs(answers)


def test_so_are_those_of_published_questions(reference):
    questions = load_votes(*sorted((reference / "votes").glob("*_math500_*")), match="text")
    varied = [question for question in questions if len({*question.answers} - {""}) > 2]
    for question in random.Random(0).sample(varied, 40):
        answers = [answer for answer in question.answers if answer]
        names = by_all_pairs(answers)
        assert spellings(answers) == names
        assert equivalents(question.gold, list(names)) == [name for name in names if equivalent(question.gold, name)]


def test_plain_formulas_have_the_numbers_that_math_verify_reads(reference):
    questions = load_votes(*sorted((reference / "votes").glob("*_math500_*")), match="text")
    formulas = sorted({canonical(answer) for question in questions for answer in question.answers})
    plain = [formula for formula in formulas if plain_numbers(formula) and re.search(r"[a-z^]", formula)]
    for formula in random.Random(0).sample(plain, 150):
        for numbers in symbolic._WORKER.ask("readings", formula, STAND_INS):
            assert sorted({*numbers}) == pytest.approx(sorted({*map(float, plain_numbers(formula))})), formula


@pytest.mark.parametrize(
    "formula", ["1/2x", r"2\frac{1}{2}", "5m", "p(2)", r"\sqrt[3]{-8}", "1/0", "9^{99}+1", "(1", ""]
)
def test_what_could_be_misread_is_not_plain(formula):
    assert plain_numbers(formula) is None


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (r"11(1+\sqrt{5})", r"\sqrt{605}+11", True),
        (r"(3,\pi/2)", r"(3,\frac{\pi}{2})", True),
        ("(a+5)(b+2)", "(b+2)(a+5)", True),
        ("(1,2)", "(2,1)", False),
        ("(1,2)", "[1,2)", False),
        (r"\sqrt{x^{2}}", "x", False),
        (r"\sqrt{100000001}", "10000+1/20000", False),
        ("1+2^{-400}", "1", False),
    ],
)
def test_plainly_equal(first, second, same):
    assert plainly_equal(first, second) == same


def test_plainly_different():
    assert plainly_different(r"\sqrt{100000001}", "10000+1/20000")
    assert not plainly_different(r"\sqrt{2}", "1.414214")
    assert not plainly_different(r"\{1,2\}", "2,1")


def test_only_likely_pairs_are_compared(monkeypatch):
    compared = []
    monkeypatch.setattr(grouping, "equivalent", lambda *pair: compared.append(pair) or equivalent(*pair))
    answers = [form.replace("@", str(n)) for n in range(11, 21) for form in ("@", r"\sqrt{@}", "x^2+@", "(1, @)")]
    names = spellings([*answers, "12+x^2"])
    assert (len({*names.values()}), compared) == (40, [("x^2+12", "12+x^2")])


@pytest.mark.slow
def test_an_answer_that_is_too_hard_stays_alone():
    huge = "8^{8^{8^{8^8}}}"
    assert spellings(["1/2", huge, "0.5", "x"]) == {"1/2": "1/2", huge: huge, "0.5": "1/2", "x": "x"}
    assert compare(huge, "x") is None
