"""A simulated shop with two servers, which keeps its own account of what really happened."""

import json
import math
import os
import random
import subprocess
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import httpx
import polars as pl
from chronorec.components.data.simulate import START
from chronorec.components.runtime.files import write_text
from chronorec.flows.workspace.folder import Workspace
from processes import Server
from support import CHRONOREC

import chronorec

DAY, FIRST_DAYS = 86_400, 28
COLUMNS = ["user_id", "timestamp", "clicked", "slot", "item_id"]


class Shop:
    """A third of the users' events go to /events, and a third of those are never exported."""

    def __init__(self, folder: Path, nights: int, seed: int, stores: dict, webhook: str) -> None:
        self.folder, self.root, self.random = folder, folder / "disk" / "shop", random.Random(seed)
        self.exports, self.items = folder / "exports", folder / "items.csv"
        simulation = chronorec.Simulation(seed=seed, users=400, days=FIRST_DAYS + nights)
        events, self.menu = chronorec.simulate(simulation)
        self.log = events.select(*COLUMNS, day=(pl.col("timestamp") - START) // DAY)
        self.env = os.environ | {
            "PYTHONPATH": str(Path(__file__).with_name("clock")),
            "CLOCK_FILE": str(folder / "clock"),
            "CHRONOREC_WEBHOOK": webhook,
            "SHELL": "/usr/sbin/nologin",
        }
        self.run_env: dict[str, str] = {}
        self.rows = Counter()
        """What a run should have read, by user and item."""
        self.acknowledged: dict[str, str] = {}
        self.forgotten: set[str] = set()
        self.withdrawn: dict[str, int] = {}
        """Items, with the last version that may still give them."""
        self.answers, self.wrong = Counter(), []
        self.restarting: Server | None = None

        self.exports.mkdir(parents=True)
        self.set_day(FIRST_DAYS - 1)
        self.export(self.log.filter(pl.col("day") < FIRST_DAYS))
        self.menu.write_csv(self.items)
        options = {"context_cols": ["slot"], "text_cols": ["title"], "simulated": True}
        chronorec.init(self.root, self.exports, self.items, **options, **stores)
        self.workspace, self.roots = Workspace(self.root), [self.root, self.root]
        if stores:  # the second server shares only the two URLs
            self.roots[1] = chronorec.init(folder / "serving", **stores).workspace
        self.command("run")
        assert not self.alarms(), "the first run must leave champions"
        self.servers = [self.start_server(number) for number in range(2)]

    def set_day(self, day: int) -> None:
        """The clock then stands at 03:00 after it."""
        self.day, self.now = day, START + (day + 1) * DAY + 3 * 3600
        write_text(self.folder / "clock", str(round((self.now - time.time()) * 1e6)))

    def start_server(self, number: int) -> Server:
        log = self.folder / f"server-{number}-{self.day}.log"
        return Server(self.roots[number], log, self.env).wait_until_listening()

    def start(self, *words: object, **variables: str) -> subprocess.Popen:
        command = [CHRONOREC, *map(str, words), "-w", self.root]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, env=self.env | variables, **output)

    def command(self, *words: object, may_fail: bool = False, **variables: str) -> str | None:
        """Its output, or None if it failed."""
        process = self.start(*words, **variables)
        output = process.communicate()[0]
        self.expect("Traceback" not in output, f"{words[0]} printed a traceback: {output}")
        self.expect(may_fail or not process.returncode, f"{words[0]} failed: {output}")
        return None if process.returncode else output

    def expect(self, holds: object, otherwise: str) -> None:
        if not holds:
            self.wrong.append(f"day {self.day}: {otherwise}")

    def todays(self) -> tuple[pl.DataFrame, list[dict]]:
        """The rows for the export, and the events for the service."""
        rows = self.log.filter(day=self.day).filter(~pl.col("user_id").is_in([*self.forgotten]))
        number = pl.col("user_id").str.slice(1).cast(pl.Int32)
        self.rows.update(rows.filter(number % 9 == 0).select("user_id", "item_id").rows())
        events = [
            self.event(kind, user, item, at, context={"slot": slot})
            for user, at, clicked, slot, item, _ in rows.filter(number % 3 == 0).rows()
            for kind in ("impression", "click")[: 1 + clicked]
        ]
        return rows.filter(number % 9 > 0), events

    def event(self, kind: str, user: str, item: str, at: float, **more: object) -> dict:
        event_id = f"{self.random.getrandbits(64):x}"
        return {
            "event_id": event_id,
            "type": kind,
            "user_id": user,
            "item_id": item,
            "time": at,
        } | more

    def export(self, rows: pl.DataFrame, name: str = "") -> Path:
        self.rows.update(rows.select("user_id", "item_id").rows())
        rows.select(COLUMNS).write_csv(file := self.exports / f"{self.day}{name}.csv")
        return file

    def send(self, events: list[dict], size: int = 10, pause: float = 0) -> None:
        """As a careful client would: until it is acknowledged, and now and then twice."""
        for first in range(0, len(events), size):
            some, times = events[first : first + size], 1 + (self.random.random() < 0.2)
            deadline = time.monotonic() + 600
            while times and time.monotonic() < deadline:
                with suppress(httpx.TransportError):
                    server = self.random.choice(self.servers)
                    times -= server.client.post("/events", json=some).is_success
                time.sleep(pause)
            self.expect(not times, "/events took nothing for ten minutes")
            self.acknowledged |= {one["event_id"]: one["user_id"] for one in some}

    def keep_asking(self, number: int, stop: threading.Event) -> None:
        chance = random.Random(number)
        while not stop.wait(0.2):
            server, started = self.servers[number], time.monotonic()
            request = {"user_id": f"u{chance.randrange(440)}", "time": self.now}
            try:
                response = server.client.post(
                    "/recommend", json=request | {"rerank": chance.random() < 0.2}
                )
            except httpx.TransportError as error:
                self.expect(server is self.restarting, f"no answer: {error!r}")
                continue
            self.answers["slowest"] = max(self.answers["slowest"], time.monotonic() - started)
            self.answers[response.status_code] += 1
            self.expect(response.is_success and self.is_sound(response.json()), response.text)

    def is_sound(self, answer: dict) -> bool:
        ids, version = {one["item_id"] for one in answer["items"]}, answer["model_version"]
        return (
            len(ids) == 10
            and all(math.isfinite(one["score"]) for one in answer["items"])
            and ids <= {*self.menu["item_id"]}
            and all(version <= self.withdrawn.get(item, version) for item in ids)
        )

    def alarms(self) -> list[str]:
        printed = self.start("doctor", "--json").communicate()[0]
        return [check["name"] for check in json.loads(printed)["checks"] if not check["passed"]]

    def check_log(self) -> int:
        """After a run that finished. Returns the rows that it read."""
        read = pl.read_parquet(self.workspace.output("ingest") / "events.parquet")
        found = Counter(read.select("user_id", "item_id").rows())
        due = Counter({pair: n for pair, n in self.rows.items() if pair[0] not in self.forgotten})
        self.expect(found == due, f"rows lost: {due - found}; rows too many: {found - due}"[:500])
        return len(read)

    def check_ledger(self, workspace: Workspace, acknowledged: dict[str, str]) -> None:
        with workspace.ledger.engine.connect() as ledger:
            stored = Counter(ledger.exec_driver_sql("SELECT event_id FROM feedback").scalars())
        wrong = [
            event_id
            for event_id, user in acknowledged.items()
            if stored[event_id] != (user not in self.forgotten)
        ]
        self.expect(not wrong, f"{len(wrong)} acknowledged events are not in the ledger once")
