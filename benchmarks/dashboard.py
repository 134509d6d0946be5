"""How long a page change takes in Chromium, with many versions. Use a quiet machine.

It works on a copy of a trained workspace, whose ledger it fills with copies of the champions.
"""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

from chronorec.components.kinds import KINDS
from chronorec.flows.workspace.folder import Workspace
from playwright.sync_api import sync_playwright

PAGES = ("Compare", "Promote", "Codebook", "Time", "Playground", "Experiments", "Overview")
DRAWN = """name => document.querySelector('h1')?.innerText === name
    && document.querySelector('[data-test-script-state=notRunning]')
    && !document.querySelector('[data-stale=true], [data-testid=stSkeleton]')
    && [...document.querySelectorAll('[data-testid=stVegaLiteChart]')]
        .every(chart => chart.querySelector('svg, canvas'))"""


def add_versions(workspace: Workspace, total: int) -> None:
    """Each has a trial and a decision of its own, as a daily retrain's would."""
    ledger = workspace.ledger
    for model in KINDS:
        latest = ledger.latest_trials(model)
        if not (champion := ledger.champion(model)):
            continue
        scores, decision = ledger.user_scores(champion.trial), ledger.decisions(model)[0]
        for number in range(ledger.versions(model)[-1].number + 1, total + 1):
            own = {"fingerprint": f"{model} {number}"}
            trial = champion.trial.model_copy(update=own | {"test_hash": f"{number:06}"})
            ledger.record_trial(trial, scores, datetime.now(UTC))
            ledger.add_version(champion.model_copy(update=own | {"number": number, "trial": trial}))
            swap = {"version": number, "previous": ledger.champion_number(model)}
            ledger.decide(decision.model_copy(update=swap | {"outcome": "promoted"}))
        for trial in latest:  # so that Compare opens on the run with all the variants
            ledger.record_trial(trial, b"", datetime.now(UTC))


def time_pages(url: str, rounds: int) -> dict[str, list[float]]:
    seconds = defaultdict(list)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(url)
        page.wait_for_function(DRAWN, arg=PAGES[-1])
        for name in PAGES * rounds:
            started = time.perf_counter()
            page.get_by_role("link", name=name).click()
            page.wait_for_function(DRAWN, arg=name)
            seconds[name].append(time.perf_counter() - started)
            if "Unexpected" in page.inner_text("body"):
                sys.exit(f"{name} failed.")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--versions", type=int, default=200, help="of each model")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        root = shutil.copytree(options.workspace, Path(scratch) / "copy")
        add_versions(Workspace.open(root), options.versions)
        command = [sys.executable, "-P", "-m", "chronorec", "app", "-w", root, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as app:
            try:
                seconds = time_pages(re.search(r"http://[\d.]+:\d+", app.stdout.readline())[0], 6)
            finally:
                app.kill()
    print("| Page | First visit, s | Later visits, s |\n| --- | --- | --- |")
    for name, (first, *later) in seconds.items():
        print(f"| {name} | {first:.1f} | {statistics.median(later):.1f} |")


if __name__ == "__main__":
    main()
