"""Frugal installed outside the checkout. Its dependencies come from the test environment."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest
from nbclient import NotebookClient
from playwright.sync_api import expect

from frugal_core import load_traces
from frugal_core.common.paths import APP
from tests.support.browser import dashboard, new_tab
from tests.support.traces import write_rates

pytestmark = pytest.mark.slow


def notebook_outputs(folder):
    """What each cell of the manual's notebook shows, when a real kernel runs it."""
    notebook = nbformat.read(APP / "docs/study.ipynb", as_version=4)
    # Playwright holds this thread's event loop.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute).result()
    results = [output.data for cell in notebook.cells for output in cell.get("outputs", ()) if "data" in output]
    return [data.get("text/html") or data.get("text/plain", "") for data in results]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_command_the_notebook_and_the_app(browser, tmp_path, monkeypatch, source):
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, APP], check=True)
        [package] = tmp_path.glob("*.whl")
    elif (APP / ".git").exists():
        package = f"git+{APP.as_uri()}"
    else:
        pytest.skip("not a git checkout")
    site = tmp_path / "site"
    subprocess.run([sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, package], check=True)
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}, "text": True}
    program = "from frugal_core.common.paths import APP; print(APP)"
    where = subprocess.check_output([sys.executable, "-c", program], **outside)
    assert where.startswith(str(site))

    data = write_rates(tmp_path / "correct_base_solution/problem_1", [0.5, 1])
    assert (
        json.loads(subprocess.check_output([site / "bin/frugal", "compare", data, "--json"], **outside))["chunks"] == 2
    )
    monkeypatch.setenv("PYTHONPATH", str(site))
    shown = notebook_outputs(tmp_path)
    assert [text for text in shown if "object at 0x" in text] == []
    assert sum("<table" in text for text in shown) == 5
    assert (len(load_traces(tmp_path / "sums")), (tmp_path / "sums.html").exists()) == (3, True)

    with dashboard(command=[site / "bin/frugal"], cwd=tmp_path, PYTHONPATH=site) as url:
        page = new_tab(browser)
        page.goto(f"{url}/explore")
        expect(page.locator(".pane .chunk").first).to_be_visible()
        expect(page.get_by_test_id("stSidebarNav")).to_have_count(0)  # The packaged config.toml was read.
