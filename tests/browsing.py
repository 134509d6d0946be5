"""A visitor of the dashboard, in a real Chromium."""

import csv
import io
import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

PAGES = ("Overview", "Compare", "Promote", "Codebook", "Time", "Playground", "Experiments")
expect.set_options(timeout=90_000)


@contextmanager
def chromium():
    """The one in CHROMIUM or on PATH, if there is one."""
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    with sync_playwright() as playwright:
        yield program and playwright.chromium.launch(executable_path=program)


class Visitor:
    def __init__(self, browser, url):
        self.page = browser.new_page(viewport={"width": 1366, "height": 768})
        self.page.set_default_timeout(90_000)
        self.requested = []
        self.page.on("request", lambda request: self.requested.append(request.url))
        self.page.goto(url)
        self.page.wait_for_selector(".title")
        self.settle()

    def settle(self):
        """Until the page is whole, and nothing is left of the one before it."""
        self.page.wait_for_function(
            """() => document.querySelector('[data-test-script-state=notRunning]')
                && !document.querySelector('[data-stale=true], [data-testid=stSkeleton]')"""
        )

    def open(self, name):
        self.page.get_by_role("link", name=name).click()
        expect(self.page.get_by_role("heading", level=1)).to_have_text(name)
        self.settle()
        return self.text()

    def text(self):
        words = self.page.locator("[data-testid=stMain]").inner_text()
        assert "Unexpected" not in words
        assert not self.page.locator("[data-testid=stException]").count()
        return words

    def sees(self, words):
        expect(self.page.get_by_text(words).first).to_be_visible()
        self.settle()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def choose_model(self, name):
        self.page.get_by_text(name, exact=True).click()

    def choose(self, label, option):
        self.page.get_by_role("combobox", name=label).click()
        self.page.get_by_role("option", name=option).first.click()

    def confirm(self, reason, override=False):
        self.page.get_by_role("textbox", name="Reason").fill(reason)
        if override:
            self.page.get_by_text("Override the gate", exact=True).click()
        self.button("Confirm").click()

    def table(self, name):
        return self.page.get_by_role("table", name=name, exact=True)

    def export(self, name):
        button = self.page.locator(f".st-key-export-{name.replace(' ', '-')} button")
        with self.page.expect_download() as download:
            button.first.click()
        return list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
