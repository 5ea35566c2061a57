"""A cue study, screened on its control from the Trace page."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import choose_model, dashboard, new_tab, settle
from tests.support.servers import CompletionServer
from tests.support.studies import planner

pytestmark = pytest.mark.slow

CUES = """question,answer,prompt
Riddle 1?,7,plain
Riddle 1? Easy.,7,cued
Easy riddle 2?,7,plain
Easy riddle 2? Easy.,7,cued
"""


def test_a_cued_row_is_kept_with_its_plain_one(browser, tmp_path):
    with CompletionServer(planner) as server, dashboard(FRUGAL_HOME=tmp_path) as url:
        page = new_tab(browser)
        page.goto(f"{url}/trace?study=file&design.screen=16")
        choose_model(page, Model="m", Server=server.url, Tokenizer="none")
        file = {"name": "cues.csv", "mimeType": "text/csv", "buffer": CUES.encode()}
        settle(page).locator("input[type=file]").set_input_files(file)
        expect(page.get_by_text("The 4 rows are 2 problems.")).to_be_visible()
        settle(page).locator(".st-key-screen_on input").click()
        page.get_by_role("option", name="prompt=plain").click()
        expect(page.get_by_text("34 whole replies")).to_be_visible()
        settle(page).get_by_role("button", name="Run all 4").click()
        expect(page.get_by_role("button", name="See its findings")).to_be_visible(timeout=60_000)
        expect(page.get_by_text("2 traces from 4 questions: 2 done, 2 left out")).to_be_visible()
