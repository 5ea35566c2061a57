import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.answers import measure
from frugal_core import Bayes, Budget, FrugalError, Goal, Order, Outcome, Trace, compare, load_traces, replay, tune
from frugal_core.anchors.confirmation import confirmation
from frugal_core.anchors.shares.counts import AnswerCounts
from frugal_core.anchors.strategies import STRATEGIES
from frugal_core.anchors.target import ANSWERS, SHIFT
from frugal_core.reporting.figures.run import RunChart
from frugal_core.reporting.tables import anchor_table
from frugal_core.traces.trace import Chunk
from tests.support.live import live
from tests.support.models import Scripted


def trace_of(rows, gold="right"):
    chunks = [
        Chunk(index, f"Step {index}.", tuple(int(a == gold) for a in row), answers=tuple(row))
        for index, row in enumerate(rows)
    ]
    return Trace("t", "table", "m", "t", 0, "recorded rollouts", tuple(chunks))


def wrong_to_wrong(seed=0, at=9):
    """Accuracy stays at a tenth, while the favourite goes from one wrong answer to another."""
    rng = np.random.default_rng(seed)
    shares = [(0.1, 0.8, 0.1) if index <= at else (0.1, 0.1, 0.8) for index in range(20)]
    return trace_of([rng.choice(["right", "five", "six"], 100, p=p).tolist() for p in shares])


@pytest.mark.parametrize("strategy", ["bayes", "paper", "sparse", "bisect", "exact"])
def test_a_move_between_wrong_answers_is_a_fork_and_no_shift(strategy):
    trace = wrong_to_wrong()
    run = replay(trace, strategy, target=ANSWERS)
    assert run.real_probability.argmax() == 9
    assert run.estimate.shift[9]
    assert not replay(trace, strategy, target=SHIFT).estimate.shift[9]
    first = anchor_table(trace, run).iloc[0]
    assert (first["answer"], first["before"], first["after"]) == (
        "six",
        pytest.approx(0.1, abs=0.12),
        pytest.approx(0.8, abs=0.12),
    )


def test_bayes_spends_beside_the_fork():
    runs = [replay(wrong_to_wrong(seed), "bayes", target=ANSWERS) for seed in range(10)]
    spent = np.mean([run.scored for run in runs], 0)
    assert spent[9:11].mean() > spent[[*range(2, 7), *range(13, 18)]].mean()
    assert spent.sum() < 0.35 * 2000


answer_rows = st.lists(st.lists(st.sampled_from("abcdefghijklmn"), min_size=1, max_size=30), min_size=1, max_size=9)


@given(answer_rows, st.sampled_from(list(STRATEGIES)), st.integers(0, 60))
def test_shares_sum_to_one_and_lie_in_their_bands(rows, strategy, budget):
    trace = trace_of([[f"{letter}word" for letter in row] for row in rows], gold="aword")
    run = replay(trace, strategy, target=ANSWERS, budget=Budget(rollouts=budget), order=Order(shuffle=True))
    shares = run.estimate.shares
    assert np.allclose(shares.share.sum(1), 1)
    assert ((shares.low <= shares.share + 1e-9) & (shares.share <= shares.high + 1e-9)).all()
    assert (shares.drawn.counts.sum(1) == run.scored).all()
    assert shares.of("aword").any() == bool(run.successes.any())
    assert RunChart(trace, run, None).figure().data


@given(answer_rows)
def test_exact_finds_the_forks_of_brute_force(rows):
    trace = trace_of([["abc"[ord(letter) % 3] * 3 for letter in row] for row in rows], gold="aaa")
    exact, paper = (replay(trace, name, target=ANSWERS).estimate.shift for name in ("exact", "paper"))
    assert exact.tolist() == paper.tolist()


def test_spellings_of_one_answer_are_one_and_classes_stay_apart():
    given = [{"36.0": 1, "1/2": 2}, {"36": 3, "0.5": 1, "true": 1, "yes": 1}]
    counted = AnswerCounts.of(given, are_classes=False)
    assert (counted.names, counted.counts.tolist()) == (("36", "1/2", "true"), [[1, 2, 0], [3, 1, 2]])
    assert len(AnswerCounts.of(given, are_classes=True).names) == 6
    first, second = (replay(trace_of([[a] * 5] * 2), "paper", target=ANSWERS).estimate.shares for a in ("36", "36.0"))
    assert first.distance_to(second).tolist() == [0, 0]


def test_a_live_run_equals_its_replay_and_confirms_the_favoured_answer():
    def script(prompt, rng):
        return f" The answer is {6 if rng.random() < (0.9 if 'step five' in prompt else 0.1) else 5}."

    text = " ".join(f"This is step {word}." for word in ("one", "two", "five", "six", "ten")) + " The answer is 6."
    result = live(Scripted(script), text=text, outcome=Outcome(kind="gold", gold="7"), target=ANSWERS, confirm=30)
    again = replay(result.trace, "bayes", target=ANSWERS)
    assert np.array_equal(again.estimate.shares.share, result.run.estimate.shares.share)
    assert np.flatnonzero(result.run.anchors).tolist() == [2]
    assert confirmation(result.trace, result.run, 2).change == pytest.approx(0.8, abs=0.2)
    assert result.warnings == []


def test_with_nothing_scored_there_are_no_shares():
    result = live(Scripted(lambda *_: " I give up."), target=ANSWERS)
    assert (result.run.estimate.shares.names, result.run.anchors.any()) == ((), False)
    assert RunChart(result.trace, result.run, None).figure().data


def test_published_classes_are_read(reference, published):
    trace = next(t for t in published["blackmail"] if t.id.startswith("qwq") and t.id.endswith("scenario_5"))
    labeled = pd.read_json(reference / "anchors/blackmail" / trace.id / "chunks_labeled.json")
    shares = replay(trace, "paper", target=ANSWERS).estimate.shares
    for name, rates in pd.DataFrame(labeled["category_rates"].tolist()).items():
        assert np.allclose(shares.of(name), rates, atol=0.006)


@pytest.fixture(scope="module")
def forks(reference):
    return sorted(load_traces(reference / "forks" / "draws.parquet"), key=lambda trace: trace.name)


def test_on_held_out_forks_it_is_within_four_points_at_nineteen_draws(forks):
    measured = measure(forks[1::2], Bayes(), [Order()])
    assert (measured.total_variation <= 0.04, measured.draws <= 19) == (True, True), measured
    assert 0.85 <= measured.coverage <= 0.95


def test_the_tuner_keeps_an_overlap(forks):
    tuning = tune(forks[:6], "bayes", Goal(measure="overlap", at_least=0.93, trials=6), target=ANSWERS)
    assert tuning.best.searched.overlap >= 0.93
    assert tuning.best.held_out.savings > 0.7
    with pytest.raises(FrugalError, match="needs the target answers"):
        tune(forks, goal=Goal(measure="overlap"))


def test_the_command_writes_the_shares_that_python_gives(frugal, tmp_path):
    rows = [
        (f"t{s}", c.index, 0, o, a)
        for s in (0, 1)
        for c in wrong_to_wrong(s).chunks
        for o, a in zip(c.outcomes, c.answers, strict=True)
    ]
    pd.DataFrame(rows, columns=["trace", "chunk", "base", "outcome", "answer"]).to_csv(
        table := tmp_path / "t.csv", index=False
    )
    arguments = ("compare", table, "--strategy", "bayes", "--shares", tmp_path / "shares.csv", "--json")
    [result] = frugal(*arguments, "--target", "answers").json()["results"]
    expected, written = compare(load_traces(table), ["bayes"], target=ANSWERS), pd.read_csv(tmp_path / "shares.csv")
    assert list(written.columns[:5]) == ["trace", "chunk", "strategy", "answer", "share"]
    assert np.allclose(written["share"], expected.shares()["share"], atol=1e-6)
    assert result["total_variation"] == expected.results[0].total.total_variation < 0.07
    assert "--shares needs --target answers" in frugal(*arguments).err
    assert "overlap of at least 0.95" in frugal("tune", table, "--target", "answers", "--trials", 5).out
