"""The manual's examples run, each page's in order, in an empty folder beside the shipped data."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

import frugal_core
from frugal_core.common.paths import APP

PAGES = [APP / "README.md", APP / "CHANGELOG.md", *sorted((APP / "docs").glob("*.md"))]
GENERATED = APP / "docs/reference.md"


def examples(page):
    blocks = re.findall(r"^```(\w+)(?: title=(\S+))?\n(.*?)^```", page.read_text(), re.S | re.M)
    return [block for block in blocks if block[0] in ("python", "console") or block[1]]


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples(page, frugal, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("data").symlink_to(APP / "data")
    names = {}
    for language, file, code in examples(page):
        if file:
            Path(file).write_text(code)
        elif language == "python":
            exec(code, names)
        else:
            for line in code.splitlines():
                result = frugal(*shlex.split(line.removeprefix("$ frugal ")))
                assert (result.code, bool(result.out)) == (0, True), result.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text())):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            assert anchor in [h.lower().replace(" ", "-") for h in re.findall(r"^#+ (.+)", target.read_text(), re.M)]


def test_the_reference_is_what_the_code_gives():
    reference = runpy.run_path(str(APP / "docs/generate.py"))["reference"]
    assert GENERATED.read_text(encoding="utf-8") == reference(), "Run `make docs`."


def test_every_public_name_is_documented():
    manual = "".join(page.read_text() for page in PAGES if page != GENERATED)
    assert [name for name in frugal_core.__all__ if f"`{name}" not in manual] == []


def test_every_documented_name_exists():
    manual = (APP / "docs/python.md").read_text()
    sections = dict(re.findall(r"^## (.+)\n((?:(?!## ).*\n)*)", manual, re.M))
    owners = {"Figures": frugal_core.figures, "A study": frugal_core.Study, "A run": frugal_core.TraceResult}
    missing = []
    for title, text in sections.items():
        # The names are in a table's first column, but for the figures, which are listed by what they are made from.
        cells = re.findall(r"^\|[^|]*\|(.*)\|$" if title == "Figures" else r"^\|([^|]*)\|", text, re.M)
        names = re.findall(r"`([A-Za-z_]+)[(`]", " ".join(cells))
        found = (frugal_core, frugal_core.Stopping, owners.get(title))
        missing += [name for name in names if not any(hasattr(owner, name) for owner in found)]
    for page in PAGES:
        for path in re.findall(r"\b(?:frugal|(?=figures\.))\.?((?:figures\.)?\w+)\(", page.read_text()):
            missing += (
                [] if hasattr(frugal_core.figures if "." in path else frugal_core, path.split(".")[-1]) else [path]
            )
    assert (missing, len(sections) > 5) == ([], True)
