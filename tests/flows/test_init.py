import shutil

import polars as pl
import pytest
from chronorec.flows.workspace.folder import PACKAGED_GRAPH, Workspace
from support import SIMULATION, cli, edit_params

import chronorec
from chronorec import ChronoRecError
from chronorec.cli import app


@pytest.fixture
def files(tmp_path):
    events, menu = chronorec.simulate(SIMULATION)
    events = events.rename({"user_id": "CustomerID", "clicked": "is_click", "slot": "no: ${x} #"})
    events.head(4000).write_csv(tmp_path / "old.csv")
    events.slice(4000).write_parquet(tmp_path / "new.parquet")
    menu.rename({"item_id": "id"}).write_csv(tmp_path / "menu.csv")
    return tmp_path


@pytest.fixture
def fresh(files):
    return chronorec.init(files / "ws", [files / "old.csv", files / "new.parquet"]).workspace


def test_init_says_what_it_chose_and_writes_it(files):
    options = ["--items", "menu.csv", "--context-cols", "no: ${x} #", "--timezone", "Asia/Tokyo"]
    done = cli("init", "ws", "--events", "old.csv", "new.parquet", *options, cwd=files)
    data = Workspace.open(files / "ws").params().data
    assert data.events == [str(files / "old.csv"), str(files / "new.parquet")]
    assert (data.user_col, data.label_col, data.catalog_id_col) == ("CustomerID", "is_click", "id")
    assert (data.context_cols, data.timezone) == (["no: ${x} #"], "Asia/Tokyo")
    assert "250 users" in done.stdout
    assert "CustomerID, item_id, timestamp" in done.stdout
    assert "chronorec run -w ws" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["init", "ws", "--events", "gone.csv"], "gone.csv is not a file"),
        (["init", "ws", "--events", "menu.csv"], "--user-col"),
        (["init", "ws", "--events", "old.csv", "--timezone", "Mars"], "'Mars' is not a time zone"),
        (["init", "ws", "--events", "old.csv", "--context-cols", "is_click"], "two roles"),
        (["run"], "is not a ChronoRec workspace"),
        (["recommend"], "Give one of"),
    ],
)
def test_a_mistake_exits_2_with_one_message_and_writes_nothing(files, arguments, message):
    before = set(files.iterdir())
    done = cli(*arguments, cwd=files, status=2)
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert set(files.iterdir()) == before


def test_init_asks_about_a_catalogue_that_lacks_many_events_items(files, monkeypatch, capsys):
    menu, events = pl.read_csv(files / "menu.csv"), [str(files / "old.csv")]
    menu.head(115).write_csv(files / "most.csv")
    menu.head(60).write_csv(files / "half.csv")
    few = chronorec.init(files / "most", events, files / "most.csv").inspection
    (finding,) = (one for one in few.findings if one.kind == "not in the catalogue")
    n_unlisted = pl.read_csv(events[0])["item_id"].is_in(menu["id"][115:].implode()).sum()
    assert few.events_not_in_catalog == n_unlisted
    assert f"({n_unlisted / 4000:.1%}) are on 5 items" in finding.text
    assert chronorec.inspect(events, files / "half.csv").items_not_in_catalog == 60

    start = ["init", "ws", "--events", "old.csv", "--items", "half.csv"]
    message = cli(*start, cwd=files, status=2).stderr
    assert "--catalog-only" in message
    assert "--recommend-unlisted" in message
    assert not (files / "ws").exists()
    cli(*start, "--catalog-only", cwd=files)
    assert not Workspace.open(files / "ws").params().data.recommend_unlisted

    for stream in ("stdin", "stdout"):
        monkeypatch.setattr(f"sys.{stream}.isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda: "y")
    monkeypatch.chdir(files)
    app(["init", "asked", *start[2:]], standalone_mode=False)
    assert "be recommended too?" in capsys.readouterr().out
    assert Workspace.open(files / "asked").params().data.recommend_unlisted


def test_init_overwrites_nothing(files, fresh):
    with pytest.raises(ChronoRecError, match="already a workspace"):
        chronorec.init(fresh, files / "old.csv")
    (files / "params.yaml").write_text("mine")
    with pytest.raises(ChronoRecError, match=r"already holds params\.yaml"):
        chronorec.init(files, files / "old.csv")
    with pytest.raises(ChronoRecError, match="already a workspace"):
        chronorec.init_simulated(fresh)


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"rankers": {"dte": {"widht": 8}}}, "rankers.dte.widht: unknown key"),
        ({"rankers": {"dte": {"width": 30}}}, "multiple of heads"),
        ({"rankers": {"dte": {"burst_entity": "shop"}}}, "not one of data.attribute_cols"),
        ({"rankers": {"a; b": {}}}, "a variant's name"),
        ({"generators": {"incumbent": {}}}, "kept for the champion"),
        ({"generators": {}, "rankers": {}}, "nothing to train"),
        ({"split": {"test_share": 0.9}}, "split.test_share"),
    ],
)
def test_params_are_checked_before_any_work(fresh, sections, message):
    edit_params(fresh, **sections)
    with pytest.raises(ChronoRecError, match=message):
        chronorec.run(fresh)
    assert not (fresh / "artifacts").exists()


def test_before_a_run_each_command_says_what_to_do(fresh):
    with pytest.raises(ChronoRecError, match="chronorec run"):
        chronorec.recommend(fresh, [{}])
    with pytest.raises(ChronoRecError, match="no ranker version 3"):
        chronorec.promote(fresh, "ranker", 3)
    with pytest.raises(ChronoRecError, match=r"There are: dte"):
        chronorec.promote(fresh, "ranker", "other")
    with pytest.raises(ChronoRecError, match="needs a reason"):
        chronorec.promote(fresh, "ranker", "dte", force=True)
    assert "Nothing has been trained" in cli("compare", "-w", fresh).stdout


def test_the_graph_follows_the_release_unless_the_user_edited_it(fresh, monkeypatch, tmp_path):
    workspace, newer = Workspace.open(fresh), shutil.copy(PACKAGED_GRAPH, tmp_path / "newer.yaml")
    newer.write_text(newer.read_text() + "# newer\n")
    monkeypatch.setattr("chronorec.flows.workspace.folder.PACKAGED_GRAPH", newer)
    workspace.upgrade()
    assert workspace.graph_file.read_text().endswith("# newer\n")
    workspace.graph_file.write_text("# mine\n")
    workspace.upgrade()
    assert workspace.graph_file.read_text() == "# mine\n"


def test_a_newer_workspace_is_refused(fresh):
    Workspace.open(fresh).remember(format=99)
    with pytest.raises(ChronoRecError, match="Upgrade ChronoRec"):
        chronorec.compare(fresh)
