"""The dashboard as a real process, in a real browser."""

import re
import shutil
from datetime import UTC, datetime

import httpx
import polars as pl
import pytest
from browsing import PAGES, Visitor, chromium
from chronorec.components.data.times import now_micros
from chronorec.flows.workspace.folder import Workspace
from chronorec.flows.workspace.locks import holding
from chronorec.registry.records import Exposure
from playwright.sync_api import expect
from processes import Dashboard, wait_until
from support import SIMULATION, TINY_GENERATOR, TINY_RANKER, cli, edit_params, tiny_workspace
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import chronorec

MARKUP = "=1+1 <b>bold</b> <img src=x> **strong** [link](x) :smile: :red[red] $x$ -> &amp;"
WEAK_RANKER = TINY_RANKER | {"max_epochs": 1, "learning_rate": 1e-5, "features": []}
TOKEN = "a long enough secret"


def unlabelled_with_markup(root):
    events, menu = chronorec.simulate(SIMULATION)
    root.mkdir()
    events.filter(pl.col("clicked") == 1).drop("clicked").write_parquet(root / "events.parquet")
    titled = menu.with_columns(title=pl.lit(MARKUP + " ") + pl.col("title"))
    titled.write_parquet(root / "items.parquet")
    chronorec.init(root, root / "events.parquet", root / "items.parquet")
    rankers = {"dte": TINY_RANKER, "weak": WEAK_RANKER}
    edit_params(root, generators={"hybrid": TINY_GENERATOR}, rankers=rankers)
    return root


@pytest.fixture
def two_rankers(made_once, vectors):
    return made_once("two-rankers", unlabelled_with_markup).root


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        if launched is None:
            pytest.skip("install Chromium, or name it in CHROMIUM")
        yield launched


@pytest.fixture
def dashboard(tmp_path):
    started = []

    def start(root, *options, **variables):
        log = tmp_path / f"dashboard-{len(started)}.log"
        started.append(Dashboard(root, log, *options, **variables))
        return started[-1].wait_until_listening()

    yield start
    for one in started:
        one.stop()
        assert "Traceback" not in one.log.read_text(), one.log.read_text()


def test_comparing_promoting_and_rolling_back(two_rankers, dashboard, serve, browser):
    server, url = serve(two_rankers), dashboard(two_rankers).url
    visitor, late = Visitor(browser, url), Visitor(browser, url)
    visitor.open("Compare")
    visitor.choose_model("Ranker")
    expect(visitor.table("Differences")).to_contain_text(re.compile("weak.*worse"))
    expect(visitor.table("Settings")).to_contain_text("learning_rate")
    visitor.sees("Keep the champion")
    exported = {row["Variant"]: row for row in visitor.export("Leaderboard")}
    for trial in chronorec.compare(two_rankers)["ranker"].variants:
        assert float(exported[trial.variant]["log loss low"]) == trial.primary.low

    late.open("Promote")
    late.choose_model("Ranker")
    late.sees("Champion ranker")
    visitor.open("Promote")
    expect(visitor.table("Evidence")).to_contain_text("worse than the champion's")
    visitor.button("Promote").click()
    visitor.confirm("")
    visitor.sees("Give a reason")
    visitor.confirm("a trial")
    visitor.sees("Tick the override")
    visitor.confirm("a trial", override=True)
    visitor.sees("Ranker version 2 is the champion: a trial.")
    wait_until(lambda: server.version("ranker") == 2, 30)

    visitor.button("Roll back to version 1").click()
    visitor.confirm("it was worse")
    visitor.sees("Ranker version 1 is the champion: it was worse.")
    wait_until(lambda: server.version("ranker") == 1, 30)
    expect(visitor.table("Audit trail")).to_contain_text(
        re.compile("rolled back.*forced.*promoted")
    )

    # The champion is again the one that this page shows, and still the page is stale.
    late.button("Promote").click()
    late.confirm("unaware", override=True)
    late.sees("There has been a newer decision")
    outcomes = [one.outcome for one in chronorec.history(two_rankers) if one.model == "ranker"]
    assert outcomes == ["promoted", "forced", "rolled back"]
    expect(late.table("Audit trail")).to_contain_text(re.compile("failed.*newer decision"))


def test_users_text_stays_text_on_a_log_without_labels(two_rankers, dashboard, browser):
    ledger = Workspace(two_rankers).ledger
    trial = ledger.champion("generator").trial
    renamed = trial.model_copy(update={"variant": MARKUP, "fingerprint": "renamed"})
    ledger.record_trial(renamed, ledger.user_scores(trial), datetime.now(UTC))
    last = ledger.decisions("generator")[-1]
    refusal = {"reason": MARKUP, "who": MARKUP, "outcome": "refused", "previous": last.version}
    ledger.decide(last.model_copy(update=refusal))
    ledger.notes.add("promotion failed", MARKUP, model="generator")
    url = dashboard(two_rankers).url
    visitor = Visitor(browser, url)
    exports = {
        "Compare": ("Leaderboard", "Variant"),
        "Promote": ("Audit trail", "Reason"),
        "Codebook": ("Items behind the code", "Title"),
        "Time": ("Bursts", "Title"),
        "Playground": ("Answer 1", "Item title"),
    }
    for name in PAGES[:-1]:
        assert MARKUP in visitor.open(name)
        made = "b, img, strong, a[href=x], .katex"
        assert not visitor.page.locator("[data-testid=stMain]").locator(made).count()
        if name in exports:
            table, column = exports[name]
            cells = [row[column] for row in visitor.export(table)]
            assert any(cell.startswith(f"'{MARKUP}") for cell in cells)
            assert not any(cell.startswith("=") for cell in cells)
    visitor.choose_model("Ranker")
    visitor.sees("Mixture:")
    assert "Click" not in visitor.table("Answer 1").inner_text()
    assert "The log has no labels" in visitor.open("Compare")
    assert all(one.startswith((url, "blob:", "data:")) for one in visitor.requested)


def test_two_runs_the_playground_and_an_experiment(older_workspace, dashboard, browser):
    root = older_workspace
    visitor = Visitor(browser, dashboard(root).url)
    assert "Version 2, hybrid" in visitor.text()
    assert "no schedule is running" in visitor.text()
    with holding(root / ".chronorec/schedule.lock", "", cron="30 3 1 1 *", zone="UTC"):
        visitor.open("Compare")
        assert "-01-01 03:30" in visitor.open("Overview")

    visitor.open("Compare")
    first, _ = chronorec.compare(root)["generator"].versions
    visitor.choose("Run", first.trial.test_hash[:6])
    visitor.sees(f"{first.trial.report.targets['all']:,} simulated test events")
    assert visitor.table("Leaderboard").inner_text().count("hybrid") == 1

    visitor.open("Playground")
    visitor.page.get_by_text("Build a history").click()
    visitor.sees("these are trending")
    visitor.choose("Items, oldest first", re.compile(r"\(d\d+\)"))
    visitor.page.keyboard.press("Escape")
    expect(visitor.table("History").locator("td")).to_have_count(2)
    visitor.settle()
    assert [len(visitor.export(f"Answer {side}")) for side in (1, 2)] == [10, 10]

    visitor.open("Experiments")
    visitor.page.get_by_role("textbox", name="Name").fill("older")
    visitor.button("Start").click()
    visitor.sees("The test has started")
    (test,) = chronorec.experiments(root)
    assert (test.name, test.versions, test.shares) == ("older", (2, 1), (0.2, 0.2))
    fill_experiment(Workspace(root).ledger, test)
    visitor.open("Time")
    visitor.open("Experiments")
    expect(visitor.table("Results")).to_contain_text(re.compile("CTR.*better"))
    visitor.button("Stop the test").click()
    visitor.button("Confirm").click()
    visitor.sees("The test has stopped")
    assert chronorec.experiments(root)[0].stopped_at


def fill_experiment(ledger, test):
    """80 users see an item each. All the treatment's click, and a quarter of the control's."""
    now, arms = now_micros(), {f"u{n}": ("control", "treatment")[n % 2] for n in range(80)}
    ledger.experiments.log([Exposure(test.name, user, arm, now, 3.0) for user, arm in arms.items()])
    common = {"item_id": "d1", "time": now, "received": now, "revenue": 0, "context": None}
    ledger.feedback.add(
        [
            {"event_id": f"{user} {kind}", "user_id": user, "type": kind} | common
            for n, user in enumerate(arms)
            for kind in ("impression", "click")[: 1 + (n % 2 or n % 8 == 0)]
        ]
    )


def test_an_empty_workspace_a_run_in_progress_and_a_failed_one(tmp_path, dashboard, browser):
    root = tiny_workspace(tmp_path / "empty")
    visitor = Visitor(browser, dashboard(root).url)
    for name in reversed(PAGES):
        assert "chronorec run -w" in visitor.open(name)

    workspace = Workspace(root)
    workspace.activity.reset()
    with workspace.locked():
        workspace.activity.update("ranker@dte", "epoch 3", 0.5)
        assert "A run is in progress" in visitor.open("Compare")
        visitor.open("Overview")
        visitor.sees("ranker@dte: epoch 3 50%")
    visitor.sees("In a terminal, run")

    shutil.rmtree(root / "simulated")
    cli("run", "-w", root, status=2)
    (root / "params.yaml").write_text("seed: [")
    for name in reversed(PAGES):
        words = visitor.open(name)
    assert "The last run did not finish" in words
    assert "events.csv is not a file" in words
    assert "not valid YAML" in words


def test_other_addresses_are_read_only_or_ask_for_the_token(older_workspace, dashboard, browser):
    Workspace(older_workspace).ledger.notes.add("run failed", "line 9: u7 is not a number")
    everywhere = "--host", "0.0.0.0"
    open_to_all = dashboard(older_workspace, *everywhere)
    guarded = dashboard(older_workspace, *everywhere, CHRONOREC_TOKEN=TOKEN)
    visitor = Visitor(browser, open_to_all.url)
    for name in PAGES:
        words = visitor.open(name)
        assert "read-only" in words
        assert not re.search(r"\bu\d+\b|A user's history", words)
        assert not visitor.page.locator(".stButton, .stFormSubmitButton").count()
    assert "Start a test" not in words

    visitor = Visitor(browser, guarded.url + "/promote")
    assert "Champion" not in visitor.text()
    visitor.page.get_by_role("textbox", name="Your name").fill("on call")
    for given, answer in (("wrong", "That is not the token"), (TOKEN, "Champion generator")):
        visitor.page.locator("input[type=password]").fill(given)
        visitor.button("Sign in").click()
        visitor.sees(answer)
    visitor.button("Roll back to version 1").click()
    visitor.confirm("signed in")
    visitor.sees("Generator version 1 is the champion")
    assert chronorec.history(older_workspace)[-1].who == "on call"


def test_another_sites_page_cannot_use_it(workspace, dashboard, watch):
    """The watch refuses and logs any traffic beyond the loopback."""
    url = dashboard(workspace, **watch.env).url
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        assert "frame-ancestors 'none'" in client.get("/").headers["content-security-policy"]
        assert client.get("/", headers={"Host": "shop.example"}).status_code == 403
    stream = url.replace("http", "ws") + "/_stcore/stream"
    with connect(stream, origin=url, proxy=None):
        pass
    for origin in ("http://shop.example", "http://localhost:1"):
        with pytest.raises(InvalidStatus, match="403"):
            connect(stream, origin=origin, proxy=None)
    lines = [line.split() for line in watch.log.read_text().splitlines()]
    assert {host for _, event, host in lines if event == "socket.bind"} <= {"127.0.0.1", "::1"}
    assert {host for _, _, host in lines} <= {"127.0.0.1", "::1", "localhost"}


def test_every_page_opens_with_no_network(baselines, dashboard, browser):
    visitor = Visitor(browser, dashboard(baselines).url)
    texts = {page: visitor.open(page) for page in PAGES}
    assert "pop is the only variant" in texts["Compare"]
    assert "No generator with semantic IDs" in texts["Codebook"]
    for page, words in (
        ("Playground", "most popular items"),
        ("Compare", "flat is the only variant"),
    ):
        visitor.open(page)
        visitor.choose_model("Ranker")
        visitor.sees(words)
        assert words in visitor.text()
