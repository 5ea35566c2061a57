"""Every operation that spends, from Python, the command and the app. Each runs under the limits that it is given."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

import frugal_core as frugal
from frugal_core.branching.evaluator import Incomplete
from frugal_core.catalogue.library import OWN_RUNS
from frugal_core.traces.question import Question
from pages.components import question_file
from tests.support.apps import button, open_page, rerun
from tests.support.live import TEXT, anchored
from tests.support.servers import CompletionServer

MOST_TOKENS, PRICE = 20, 1e6  # So that a token costs 1.
QUESTIONS = [Question(f"Question {number}?", "7", TEXT) for number in range(3)]


class BillingServer(CompletionServer):
    """A model and its judge, at `PRICE`."""

    def __init__(self):
        super().__init__(lambda prompt, rng: " Yes. It does." if "</reply>" in prompt else anchored(prompt, rng))
        self.count = lambda prompt: len(prompt.split())

    @property
    def billed(self):
        return self.tokens_written

    @property
    def rollouts(self):
        return len([request for request in self.requests if "</reply>" not in request.body["prompt"]])


@dataclass
class Front:
    """The three front ends, with one server and one set of limits."""

    server: BillingServer
    command: object
    budget: int = 0
    limits: dict = field(default_factory=dict)

    @property
    def model(self):
        return frugal.Model(endpoint=self.server.url, model="m", tokenizer="none", concurrency=4)

    @property
    def prices(self):
        return frugal.Prices(price=PRICE, **self.limits)

    @property
    def common(self):
        return {"sampling": frugal.Sampling(max_tokens=MOST_TOKENS), "prices": self.prices, "check": False}

    @property
    def allowed(self):
        return {"budget": frugal.Budget(rollouts=self.budget), "prices": self.prices}

    @property
    def limit_flags(self):
        return [part for name, value in self.limits.items() for part in ("--" + name.replace("_", "-"), value)]

    def trace(self, **more):
        return frugal.trace("Q?", self.model, text=TEXT, **self.common | self.allowed | more)

    def run(self, *arguments, traces=True):
        flags = [*self.server.flags(), "--concurrency", 4, "--no-check", "--price", PRICE, *self.limit_flags]
        flags += [] if arguments[0] == "tag" else ["--max-tokens", MOST_TOKENS]
        return self.command(*arguments, *flags, *(["--budget", self.budget] if traces else []))

    def press(self, page, label, prepare=None, **choices):
        """The button is pressed, and its work is left running."""
        choices |= {f"llm.{name}": getattr(self.model, name) for name in ("endpoint", "model", "tokenizer")}
        choices |= {f"prices.{name}": value for name, value in self.prices} | {"live.check": "false"}
        choices |= {"llm.concurrency": 4, "sampling.max_tokens": str(MOST_TOKENS)}
        choices |= {f"{owner}.rollouts": str(self.budget) for owner in ("budget", "followup")}
        with patch.object(question_file, "pick", lambda *_, **__: question_file.Chosen("q", QUESTIONS, QUESTIONS[0])):
            app = open_page(page, **choices)
            app = rerun(prepare(app)) if prepare else app
            return rerun(button(app, label).click())


def text_file():
    Path("trace.txt").write_text(TEXT)
    return ("Q?", "--text", "trace.txt")


def table(**more):
    rows = [{"question": each.text, "answer": each.gold, "trace": TEXT, **more} for each in QUESTIONS]
    Path("rows.json").write_text(json.dumps(rows))
    return "rows.json"


def plain_questions():
    Path("quiz.csv").write_text("question,answer\n" + "".join(f"{each.text},7\n" for each in QUESTIONS))
    return "quiz.csv"


# What an operation goes on from. Each is made with no limit of the test's, and returns what the operation takes.


def nothing(front):
    return None


def small_run(front):
    return front.trace(budget=frugal.Budget(rollouts=4))


def prepared_study(front):
    assert front.run("trace", "--file", table(), "--study", "s", "--prepare").code == 0


def tiny_study(front):
    assert front.run("trace", "--file", table(), "--study", "s", "--rollouts", 1).code == 0


def evaluate(front, _):
    with suppress(Incomplete, frugal.FrugalError):
        frugal.evaluate(plain_questions(), front.model, method=STATIC, **front.common)


def resume(front, _):
    return front.command("studies", "s", "--resume", "--budget", front.budget, *front.limit_flags)


def pasted(app):
    return app.text_area("draft.text").set_value(TEXT)


def saved_study(app):
    return app.selectbox("study").select_index(2)


def explored(front, traced, label, prepare=None, **more):
    link = {"data": OWN_RUNS, "trace": traced.trace.id, "chunk": "5", "tab": "What if"}
    return front.press("explore", label, prepare, **link | more)


def other_question(app):
    return next(each for each in app.text_area if each.label == "The other question").set_value("Another?")


def study_with_budget(front, _):
    def choose(app):
        return rerun(saved_study(app)).number_input("budget.rollouts").set_value(front.budget)

    return front.press("trace", "Go on", choose)


STATIC, STATIC_FLAGS = frugal.Method(mode="static", max_branches=40), ("--mode", "static", "--max-branches", 40)
STATIC_CHOICES = {"method.mode": "static", "method.max_branches": "40"}
JUDGED = {"outcome.kind": "judge", "outcome.rubric": "Does it?"}

# By name: what it goes on from, the traces that each have the budget (0 where none applies), and the operation.
OPERATIONS = {
    "python: trace": (nothing, 1, lambda f, _: f.trace()),
    "python: confirm": (nothing, 1, lambda f, _: f.trace(confirm=50)),
    "python: whatif": (small_run, 1, lambda f, run: frugal.whatif(run, 5, delete=True, **f.allowed)),
    "python: resilience": (small_run, 1, lambda f, run: frugal.resilience(run, 5, **f.allowed)),
    "python: transplant": (small_run, 1, lambda f, run: frugal.transplant(run, "Another?", **f.allowed)),
    "python: solve": (nothing, 0, lambda f, _: frugal.solve("Q?", f.model, method=STATIC, **f.common)),
    "python: evaluate": (nothing, 0, evaluate),
    "command: trace": (nothing, 1, lambda f, _: f.run("trace", *text_file(), "--confirm", 50)),
    "command: study": (nothing, 3, lambda f, _: f.run("trace", "--file", table())),
    "command: screening": (
        nothing,
        0,
        lambda f, _: f.run("trace", "--file", plain_questions(), "--screen", 30, "--prepare", traces=False),
    ),
    "command: resume": (prepared_study, 3, resume),
    "command: try a rubric": (
        nothing,
        1,
        lambda f, _: f.run("trace", *text_file(), "--rubric", "Does it?", "--try-rubric", 40),
    ),
    "command: whatif": (nothing, 1, lambda f, _: f.run("whatif", *text_file(), "--chunk", 5, "--delete")),
    "command: edits": (nothing, 3, lambda f, _: f.run("whatif", "--file", table(chunk=5, delete=True))),
    "command: resilience": (nothing, 1, lambda f, _: f.run("resilience", *text_file(), "--chunk", 4, "--chunk", 5)),
    "command: resilience of anchors": (nothing, 1, lambda f, _: f.run("resilience", *text_file(), "--top", 2)),
    "command: transplant": (nothing, 1, lambda f, _: f.run("transplant", *text_file(), "--onto", "Another?")),
    "command: solve": (nothing, 0, lambda f, _: f.run("solve", "Q?", *STATIC_FLAGS, traces=False)),
    "command: eval": (nothing, 0, lambda f, _: f.run("eval", plain_questions(), *STATIC_FLAGS, traces=False)),
    "command: tag": (tiny_study, 0, lambda f, _: f.run("tag", "s", "--ask", traces=False)),
    "app: trace": (nothing, 1, lambda f, _: f.press("trace", "Find its anchors", pasted)),
    "app: go on": (small_run, 1, lambda f, run: f.press("trace", "Go on", study=run.id)),
    "app: confirm": (small_run, 1, lambda f, run: f.press("trace", "Confirm", study=run.id)),
    "app: try a rubric": (nothing, 1, lambda f, _: f.press("trace", "Try the rubric", pasted, **JUDGED)),
    "app: study": (nothing, 3, lambda f, _: f.press("trace", "Run all", study="file")),
    "app: go on with a study": (prepared_study, 3, study_with_budget),
    "app: whatif": (small_run, 1, lambda f, run: explored(f, run, "See what changes", how="delete")),
    "app: resilience": (small_run, 1, lambda f, run: explored(f, run, "The 3 likeliest", ask="resilience")),
    "app: transplant": (small_run, 1, lambda f, run: explored(f, run, "Run both", other_question, ask="transplant")),
    "app: solve": (nothing, 0, lambda f, _: f.press("solve", "Solve", **STATIC_CHOICES)),
    "app: answer all": (nothing, 0, lambda f, _: f.press("solve", "Answer all", **STATIC_CHOICES)),
    "app: tag": (
        tiny_study,
        0,
        lambda f, _: f.press("findings", "Ask the model", data="s", show="Tags", tagger="a model"),
    ),
}
