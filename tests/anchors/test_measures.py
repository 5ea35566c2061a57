from dataclasses import replace

import numpy as np
import pytest

from frugal_core import compare, load_traces
from frugal_core.backends.model import embed
from frugal_core.reporting.measures import measure_table, tag_table
from frugal_core.traces.trace import Chunk
from tests.support.traces import at_rates, write, write_rollouts


def with_chunks(*chunks):
    return replace(at_rates(1), all_chunks=chunks)


def test_kl_is_of_this_chunks_smoothed_answers_against_the_next():
    trace = with_chunks(Chunk(0, "A.", (1, 0), answers=("1", "2")), Chunk(1, "B.", (1, 1), answers=("1", "1")))
    assert measure_table(trace)["kl"][0] == pytest.approx(np.log(3 / 5) / 2 + np.log(3) / 2)


@pytest.mark.slow
def test_counterfactual_importance_leaves_out_paraphrases():
    sentences = ("Let me add the two numbers.", "Let us add the two numbers.", "Paris is in France.", "Guess wildly.")
    trace = with_chunks(Chunk(0, sentences[0], (1, 1, 0, 0), sentences=sentences), Chunk(1, "Done.", (1, 1)))
    assert measure_table(trace, embed).loc[0, ["resampling", "counterfactual"]].tolist() == [0.5, 1]


@pytest.mark.parametrize("data", ["math", "blackmail"])
def test_published_measures_share_the_sign_of_a_shift(published, data):
    correlations = [measure_table(t)[["resampling", "counterfactual"]].corr().iloc[0, 1] for t in published[data]]
    assert np.nanmedian(correlations) > 0.5


def test_published_counterfactual_kl_is_kept(tmp_path):
    rows = [{"chunk_idx": i, "accuracy": 0.5, "counterfactual_importance_kl": 0.25} for i in range(2)]
    write(tmp_path / "correct_base_solution/problem_1/chunks_labeled.json", rows)
    assert measure_table(load_traces(tmp_path)[0])["counterfactual_kl"].tolist() == [0.25]


def test_forced_answers_come_from_the_sibling_folder(tmp_path):
    write_rollouts(tmp_path / "correct_base_solution/problem_1", [[1, 1], [1, 1]])
    write_rollouts(tmp_path / "correct_base_solution_forced_answer/problem_1", [[0, 0], [1, 0]])
    [trace] = load_traces(tmp_path)
    assert measure_table(trace)["forced"].tolist() == [0.5]


def test_tags_count_the_marked_sentences():
    plain = at_rates(0.5, 0.5, 1)
    trace = with_chunks(
        *(replace(c, tags=(tag,)) for c, tag in zip(plain.chunks, ["plan", "check", "check"], strict=True))
    )
    assert tag_table(compare([trace], ["paper"]), "paper")[["tag", "share"]].to_numpy().tolist() == [
        ["plan", 1],
        ["check", 0.5],
    ]


def test_the_measures_command(frugal, tmp_path):
    write_rollouts(tmp_path / "correct_base_solution/problem_1", [[0, 1], [1, 1]])
    assert frugal("measures", tmp_path).out.splitlines()[1].startswith("correct_base_solution/problem_1,0,0.5,,,0.29")
