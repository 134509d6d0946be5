"""The faults. Each acts, yields while the night's run happens, and then does what a person would.

One that should be absorbed checks the result, and must raise no alarm.
"""

import gzip
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import numpy as np
import polars as pl
from chronorec.components.content.items import Content
from chronorec.flows.workspace.folder import Workspace
from chronorec.flows.workspace.params import read_yaml
from chronorec.registry.mlflow_store import MlflowStore
from processes import wait_until
from shop import Shop
from support import edit_params

import chronorec

ABSORBED, ALARMED = [], []


def absorbed(fault):
    ABSORBED.append(fault)
    return fault


def alarmed(fault):
    ALARMED.append(fault)
    return fault


def champion(shop: Shop, model: str = "generator"):
    return shop.workspace.ledger.champion(model)


def lists(shop: Shop, users: list) -> list[list[str]]:
    answers = chronorec.recommend(shop.root, [{"user_id": u, "time": shop.now} for u in users])
    return [[one["item_id"] for one in answer["items"]] for answer in answers]


def forget(shop: Shop, user: str) -> None:
    shop.command("forget", user)
    shop.forgotten.add(user)


@absorbed
def items_leave_the_catalogue(shop):
    shop.withdrawn |= dict.fromkeys(lists(shop, [None])[0][:2], champion(shop).number)
    write_catalogue(shop)
    yield
    shop.expect(not shop.withdrawn.keys() & {*lists(shop, [None])[0]}, "withdrawn items trend")


def write_catalogue(shop):
    shop.menu.filter(~pl.col("item_id").is_in([*shop.withdrawn])).write_csv(shop.items)


@absorbed
def clicks_on_undefined(shop):
    events = [shop.event("click", f"u{n % 300}", "undefined", shop.now - n) for n in range(1000)]
    shop.servers[0].post("/events", events, 422)
    yield


@absorbed
def a_crawler_comes_and_is_forgotten(shop):
    clicks = shop.log.group_by("item_id").agg(pl.sum("clicked")).sort("clicked", "item_id")
    item, before = clicks["item_id"][0], champion(shop).trial.primary.value
    shop.send([shop.event("click", "crawler", item, shop.now - 1 - n) for n in range(50_000)], 1000)
    shop.rows["crawler", item] += 50_000
    yield
    given = sum(item in one for one in lists(shop, [None, *(f"u{n}" for n in range(100))]))
    shop.expect(given <= 5, f"the crawler's item is in {given} of 101 lists")
    shop.expect(champion(shop).trial.primary.value < 1.5 * before, "the crawler sets the metric")
    forget(shop, "crawler")


@absorbed
def a_click_dated_1974(shop):
    row = {"user_id": "u1", "timestamp": 130_000_000, "clicked": 1, "slot": 1, "item_id": "d1"}
    shop.export(pl.DataFrame(row), "-stray")
    yield


@absorbed
def japanese_titles(shop):
    titles = [
        s + d
        for s in ("辛い", "冷たい", "特製")
        for d in ("味噌ラーメン", "抹茶アイス", "鮭の寿司")
    ]
    new = shop.menu.head(len(titles)).with_columns(
        item_id="j" + pl.col("item_id"), title=pl.Series(titles)
    )
    shop.menu = pl.concat([shop.menu, new])
    write_catalogue(shop)
    yield
    items = pl.read_parquet(shop.workspace.output("split") / "known/items.parquet")["item_id"]
    vectors = Content.load(shop.workspace.output("embed")).vectors
    vectors = vectors[items.is_in(new["item_id"].implode()).arg_true()]
    shop.expect(np.triu(vectors @ vectors.T, 1).max() < 0.99, "Japanese titles share a vector")


@absorbed
def a_purchase_without_a_click(shop):
    shop.send([shop.event("revenue", "buyer", "d7", shop.now - 5000, revenue=9)])
    shop.rows["buyer", "d7"] += 1
    answer = shop.servers[1].post("/recommend", {"user_id": "buyer", "time": shop.now})
    shop.expect("fallback" not in answer, "a buyer gets the trending items")
    yield


@absorbed
def an_export_an_hour_out(shop):
    file = shop.exports / f"{shop.day}.csv"
    pl.read_csv(file).with_columns(pl.col("timestamp") + 3600).write_csv(file)
    yield


@absorbed
def a_backup_under_traffic(shop):
    before = dict(shop.acknowledged)
    shop.command("backup", folder := shop.folder / "backup")
    shop.check_ledger(Workspace.open(folder), before)
    shop.expect(chronorec.recommend(folder, [{"user_id": "u1"}])[0]["items"], "no answer from it")
    yield


@absorbed
def a_rollback_after_added_items(shop):
    new = shop.menu.head(1).with_columns(item_id=pl.lit("tart"), title=pl.lit("Lemon tart"))
    new.write_csv(file := shop.folder / "added.csv")
    shop.menu, bad = pl.concat([shop.menu, new]), champion(shop).trial
    shop.command("catalog", "add", file)
    shop.command("rollback", "generator")
    shop.expect(champion(shop).trial != bad, "the rollback kept the weights")
    yield


@absorbed
def bad_ids_during_a_test(shop):
    chronorec.start_experiment(shop.root, "ids", "ranker", champion(shop, "ranker").number)
    for server in shop.servers:
        for user in ("x" * 3000, "a\0b"):
            server.post("/recommend", {"user_id": user, "rerank": True}, 422)
    yield
    users = chronorec.experiment_report(shop.root, "ids").results.users
    shop.expect(sum(users.values()), "no exposure was logged")
    chronorec.stop_experiment(shop.root, "ids")


@absorbed
def a_long_read_of_the_ledger(shop):
    with shop.workspace.ledger.engine.connect() as reader:
        if reader.dialect.name == "sqlite":
            reader.exec_driver_sql("BEGIN")
        reader.exec_driver_sql("SELECT * FROM feedback").fetchone()
        yield


@absorbed
def deletions_in_mlflow(shop):
    store = MlflowStore(shop.root)
    previous = shop.workspace.ledger.aliases("ranker")["previous"]
    store.client.delete_model_version(store.name("ranker"), str(previous))
    store.client.delete_experiment(store.experiment_id)
    yield


@absorbed
def large_requests_and_many_ids(shop):
    history = [{"item_id": f"d{n % 300}", "time": shop.now - n} for n in range(10_000)]
    body = {"history": history, "candidates": [f"d{n}" for n in range(10_000)], "time": shop.now}
    with ThreadPoolExecutor(32) as pool:
        list(pool.map(lambda _: shop.servers[0].post("/rank", body, timeout=600), range(32)))
    chronorec.unblock(shop.root, list(range(70_000)))
    yield


@absorbed
def a_server_is_killed(shop):
    shop.restarting = shop.servers[1]
    shop.restarting.stop()
    shop.servers[1] = shop.start_server(1)
    yield


@absorbed
def a_variant_that_is_no_better(shop):
    before = read_yaml(shop.root / "params.yaml")["rankers"]
    edit_params(shop.root, rankers={"dte": (before["dte"] or {}) | {"weight_decay": 0.051}})
    yield
    edit_params(shop.root, rankers=before)


@alarmed
def a_csv_cut_in_its_last_cell(shop):
    whole = (file := shop.exports / f"{shop.day}.csv").read_bytes()
    with file.open("wb", buffering=0) as writer:
        writer.write(whole[:-2])
        yield
        writer.write(whole[-2:])


@alarmed
def half_a_gzip_file(shop):
    plain = shop.exports / f"{shop.day}.csv"
    whole, file = gzip.compress(plain.read_bytes()), plain.with_suffix(".csv.gz")
    plain.unlink()
    file.write_bytes(whole[: len(whole) // 2])
    yield
    file.write_bytes(whole)


@alarmed
def an_error_that_quotes_a_user(shop):
    (file := shop.exports / "bad.csv").write_text(
        "user_id,timestamp,clicked,slot,item_id\nd1,u298,1,1,5\n"
    )
    yield
    file.unlink()
    forget(shop, "u298")
    records = [*shop.workspace.private.rglob("*.ended"), *shop.workspace.private.rglob("*.db*")]
    texts = [file.read_bytes() for file in records]
    texts += [note.text.encode() for note in chronorec.notes(shop.root)]
    shop.expect(not any(b"u298" in text for text in texts), "a forgotten id is still recorded")


@alarmed
def a_killed_run(shop):
    run = shop.start("run")
    wait_until(
        lambda: "epoch" in str(shop.workspace.activity.running()) or run.poll() is not None, 600
    )
    run.kill()
    run.wait()
    yield "no run"


@alarmed
def a_bad_prefect_url(shop):
    shop.run_env = {"PREFECT_API_URL": shop.servers[0].url + "/api"}
    yield
    shop.run_env = {}


@alarmed
def a_champions_weights_go_missing(shop):
    (shop.root / champion(shop).location / "weights.safetensors").unlink()
    yield "no run"


@alarmed
def the_ledger_hangs(shop):
    if shop.proxy:
        shop.proxy.hangs = True
        yield "no ledger"
        shop.proxy.hangs = False
        return
    with closing(sqlite3.connect(shop.root / "ledger.db")) as other:
        other.execute("BEGIN EXCLUSIVE")
        yield "no ledger"


@alarmed
def the_disk_fills(shop):
    filler = shop.root.parent / "filler"
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(1 << 16))
    yield
    shop.command("rollback", "ranker")
    shop.command("gc", "--keep", 2)
    filler.unlink()


@alarmed
def the_export_dies(shop):
    """It is overdue after `checks.overdue_hours`, so it lasts three nights."""
    held = shop.folder / "held"
    held.mkdir()
    for is_overdue in (False, False, True):
        shutil.move(shop.exports / f"{shop.day}.csv", held)
        yield "late" if is_overdue else "not yet late"
    for file in held.iterdir():
        shutil.move(file, shop.exports)
