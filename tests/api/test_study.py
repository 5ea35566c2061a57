"""A study from Python, and what a notebook or a script expects of the package."""

import json
import multiprocessing
import pkgutil
import signal
import subprocess
import sys
import threading
from _thread import interrupt_main

import pandas as pd
import pytest

import frugal_core
from frugal_core import Budget, FrugalError, Model, Outcome, Prices, Sampling, Study, load_traces, open_run, trace
from frugal_core.cli import COMMANDS
from frugal_core.common.paths import APP
from frugal_core.studies.saved import all_studies, load_study
from tests.support.apps import button, finished, open_page, rerun, use_model
from tests.support.live import TEXT, anchored
from tests.support.servers import CompletionServer
from tests.support.spending import BillingServer
from tests.support.studies import QUESTIONS, planning_model

pytestmark = pytest.mark.filterwarnings("ignore")
ROWS = [{"question": f"Question {n}?", "answer": 7, "trace": TEXT, "hint": "yes" if n else "no"} for n in range(3)]


@pytest.fixture
def server():
    with BillingServer() as server:
        yield server


def on(server, name="s", **settings):
    model = Model(endpoint=server.url, model="m", tokenizer="none", concurrency=4)
    usual = {"sampling": Sampling(max_tokens=20), "rollouts": 6, "check": False}
    return Study(name, model, **usual | settings)


def rates(study):
    return [run.run.estimate.rate.tolist() for run in study.runs]


@pytest.mark.slow
def test_started_in_python_continued_by_the_command_and_finished_in_the_app_it_buys_nothing_twice(
    server, frugal, tmp_path, monkeypatch
):
    on(server, prices=Prices(price=1e6, max_cost=150)).add(ROWS).run()
    billed = [server.billed]
    assert frugal("studies", "s", "--resume").code == 0
    billed.append(server.billed)
    assert (0 < billed[0] < billed[1] <= 300, "unfinished" in {*Study("s").table()["status"]}) == (True, True)
    app = rerun(open_page("trace").selectbox("study").select_index(2))
    finished(rerun(button(rerun(app.number_input("prices.max_cost").set_value(0)), "Go on").click()))
    assert ({*Study("s").table()["status"]}, Study("s").spent) == ({"done"}, server.billed)
    in_parts, whole_replies = rates(Study("s")), [r.body for r in server.requests if r.body["max_tokens"] == 20]
    assert len({(body["prompt"], body["seed"]) for body in whole_replies}) == len(whole_replies)
    monkeypatch.setenv("FRUGAL_HOME", str(tmp_path / "other"))
    assert rates(on(server).add(ROWS).run()) == in_parts


def test_a_path_a_data_frame_and_a_list_give_the_same_rows(server, tmp_path):
    pd.DataFrame(ROWS).to_csv(tmp_path / "rows.csv", index=False)
    sources = {"path": tmp_path / "rows.csv", "frame": pd.DataFrame(ROWS), "list": ROWS}
    for name, source in sources.items():
        on(server, name).add(source).add(source)
    first, *others = ([(row.given, row.conditions) for row in load_study(name).rows] for name in sources)
    assert (len(first), others, server.requests) == (3, [first, first], [])


def test_a_name_makes_no_study_and_mistakes_are_named(server):
    with pytest.raises(FrugalError, match="no study called typo"):
        Study("typo").table()
    with pytest.raises(FrugalError, match="The rows"):
        on(server).add([{"colour": "red"}])
    with pytest.raises(ValueError, match="rolouts"):
        Study("s", rolouts=3)
    assert all_studies() == ([], [])
    with pytest.raises(FrugalError, match="no traces yet"):
        on(server).add(ROWS).findings()
    with pytest.raises(FrugalError, match="no questions for that model"):
        Study("s", "another").run()


def test_settings_that_are_given_replace_only_themselves(server):
    on(server, strategy=frugal_core.Sparse(step=4), budget=Budget(rollouts=9), prices=Prices(price=3)).add(ROWS).run()
    Study("s", strategy="sparse", budget=Budget(rollouts=12), prices=Prices(max_cost=5)).run()
    [spec] = {row.spec.model_dump_json(): row.spec for row in load_study("s").rows}.values()
    assert (spec.strategy.step, spec.sampling.max_tokens, spec.rollouts) == (4, 20, 6)
    assert (spec.prices.price, spec.prices.max_cost, spec.budget.rollouts) == (3, 5, 12)
    assert [run.run.samples for run in Study("s").runs] == [12] * 3
    bought = len(server.requests)
    assert {*Study("s").add(ROWS).table()["status"]} == {"done"}
    assert len(Study("s").run().runs) == 3 and len(server.requests) == bought


def test_another_model_is_added_beside_the_first(server):
    on(server, budget=Budget(rollouts=4)).add(ROWS).run()
    table = Study("s", Model(endpoint=server.url, model="n", tokenizer="none")).add(ROWS).run().table()
    assert table.groupby("model")["status"].value_counts().to_dict() == {("m", "done"): 3, ("n", "done"): 3}


def test_a_function_is_the_outcome_while_it_is_given(server):
    def is_seven(reply):
        return "7" in reply

    study = on(server, outcome=is_seven, budget=Budget(rollouts=10)).add(ROWS).run()
    assert ({*study.table()["status"]}, study.runs[0].whatif(5, delete=True, budget=Budget(rollouts=4)).samples) == (
        {"done"},
        4,
    )
    assert "Python function" in Study("s", budget=Budget(rollouts=12)).run().table()["reason"][0]


def test_a_screened_study_from_estimate_to_export(monkeypatch, tmp_path):
    (file := tmp_path / "riddles.csv").write_text(QUESTIONS + "easy,Easy one?,7,no\n")
    model = use_model(monkeypatch, planning_model())
    study = Study("riddles", "m", rollouts=20, prices=Prices(price=1)).add(file, screen=8, open_from=0.1, open_to=0.9)
    before = study.estimate()
    assert ("Expect" in repr(before), model.requests) == (True, [])
    study.run().tag(pattern={"plan": "My plan"})
    after = study.estimate()
    assert after.money_range[1] - after.money_range[0] < before.money_range[1] - before.money_range[0]
    assert study.table()["status"].value_counts().to_dict() == {"done": 6, "left out": 1}
    found = study.findings()
    assert (found.groups[0].name, "<table" in found._repr_html_(), bool(found.figure().data)) == ("plan", True, True)
    study.report(tmp_path / "report.html")
    study.export(tmp_path / "out")
    assert ("Methods" in (tmp_path / "report.html").read_text(), len(load_traces(tmp_path / "out"))) == (True, 6)


def test_a_run_opens_by_its_id_with_its_follow_ups_which_count_for_its_study(server, tmp_path):
    study = on(server, strategy="paper", prices=Prices(price=1e6)).add([ROWS[0] | {"question": "<b>Q</b>?"}]).run()
    run = open_run(study.runs[0].id)
    assert (len(run.table()), "&lt;b&gt;Q" in run._repr_html_(), "<b>Q" in study._repr_html_()) == (10, True, False)
    confirmed = study.runs[0].confirm(5, 30)
    assert (confirmed.anchors().set_index("chunk")["confirmed"][5] > 0.3, study.spent) == (True, server.billed)
    assert not open_run(run.id).trace.chunks[5].fresh
    confirmed.report(tmp_path / "run.html")
    assert "fresh rollouts" in (tmp_path / "run.html").read_text()


def test_a_runs_id_stands_for_its_trace_in_every_command_that_takes_a_path(server, frugal, tmp_path):
    id = on(server, strategy="paper").add(ROWS[:1]).run().runs[0].id
    assert json.loads(frugal("compare", id, "--json").out)["chunks"] == 10
    commands = [
        ("report", id, "--out", tmp_path / "run.html"),
        ("measures", id),
        ("tag", id, "--pattern", "any=."),
        ("search", id, "--tag", "any"),
        ("alternatives", id, "--chunk", 5, "--exact"),
    ]
    assert [(command[0], result.err) for command in commands if (result := frugal(*command)).code] == []
    assert len(frugal_core.search(id, tag="any")) == 10


def test_a_follow_up_of_ones_own_is_one_function_and_keeps_to_the_limits(server):
    def around_the_anchor(context):
        return context.draw(*((context.experiment.restart(position), 20) for position in (5, 6)))

    run = on(server, strategy="paper").add(ROWS[:1]).run().runs[0]
    assert [*map(len, frugal_core.follow_up(run, around_the_anchor, budget=Budget(rollouts=14)))] == [7, 7]
    assert [*map(len, frugal_core.follow_up(run, around_the_anchor))] == [20, 20]


def test_no_module_takes_a_public_name():
    """Importing it would replace that name."""
    modules = {module.name for module in pkgutil.iter_modules(frugal_core.__path__)}
    assert modules & {*frugal_core.__all__} == {"figures"}


@pytest.mark.slow
def test_an_interrupted_study_goes_on(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", object())  # So that it draws its bar.
    study, script, once = on(server).add(ROWS), server.script, threading.Semaphore()

    def interrupting(prompt, rng):
        if len(server.requests) > 10 and once.acquire(blocking=False):
            server.faults = ["hang"] * 1000
            interrupt_main()
        return script(prompt, rng)

    server.script = interrupting
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        study.run()
    signal.signal(signal.SIGINT, usual)
    server.faults = []
    assert "unfinished" in {*study.table()["status"]}
    assert {*study.run().table()["status"]} == {"done"}


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: trace("Q?", budget=100), "budget must be of the type Budget, not int"),
        (lambda: trace("Q?", {"model": "m"}), "model must be of the type Model or str, not dict"),
        (lambda: trace("Q?", outcome="7"), "outcome must be"),
        (lambda: frugal_core.solve("Q?", method="static"), "method must be of the type Method"),
        (lambda: frugal_core.whatif("an id", 3, delete=True), "traced must be"),
        (lambda: frugal_core.compare([], ["bayes"], target="shift"), "target must be of the type Target"),
        (lambda: Study("s", prices=2), "prices must be of the type Prices"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(call, named):
    with pytest.raises(FrugalError, match=named):
        call()


def traced_in_a_worker(url, question):
    model = Model(endpoint=url, model="m", tokenizer="none")
    return trace(
        question, model, text=TEXT, outcome=Outcome(gold="\\sqrt{49}"), strategy="paper", rollouts=3
    ).run.samples


@pytest.mark.slow
def test_it_works_in_forked_workers_after_the_parent_has_used_it():
    def work(question):
        results.put(traced_in_a_worker(server.url, question))

    context = multiprocessing.get_context("fork")
    with CompletionServer(anchored) as server:
        results = context.Queue()
        work("Parent?")
        workers = [context.Process(target=work, args=(f"Child {n}?",), daemon=True) for n in range(2)]
        for worker in workers:
            worker.start()
        assert [results.get(timeout=120) for _ in range(3)] == [30] * 3
        assert traced_in_a_worker(server.url, "Child 0?") == 30
    assert len(server.requests) == 90


@pytest.mark.slow
def test_importing_it_and_listing_its_commands_load_no_library_and_start_no_thread():
    script = """
import sys, threading, frugal_core.cli
try:
    frugal_core.cli.main(["--help"])
finally:
    assert not {"numpy", "pandas", "aiohttp"} & {*sys.modules}
    frugal_core.trace
    assert threading.active_count() == 1
"""
    listed = subprocess.check_output([sys.executable, "-c", script], cwd=APP, text=True)
    assert all(f" {name} " in listed for name in COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_its_help(frugal, name):
    assert "Options" in frugal(name, "--help").out
