"""Simulated nights of retraining, with two servers under traffic and faults at seeded moments.

Run it as root, since the workspace gets a small disk of its own. For PostgreSQL and an MLflow
server, run it under bin/with-stores with --stores. It exits with 1 if anything went wrong.
"""

import argparse
import random
import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "tests"))  # for its servers and its webhook

import faults
from processes import wait_until, webhook
from shop import FIRST_DAYS, Shop
from stores import MLFLOW, new_database, proxied


def plan(nights: int, seed: int) -> list[list]:
    """A fault that needs a person has its nights to itself, and the first two have none."""
    chance = random.Random(seed)
    absorbed = chance.sample(faults.ABSORBED, len(faults.ABSORBED))
    spells = [[absorbed[first : first + 2]] for first in range(0, len(absorbed), 2)]
    spells += [[[one]] + [[]] * 2 * (one is faults.the_export_dies) for one in faults.ALARMED]
    spells += [[[]]] * (nights - 2 - sum(map(len, spells)))
    return [[], [], *(night for one in chance.sample(spells, len(spells)) for night in one)][
        :nights
    ]


def finish_run(shop: Shop) -> int:
    shop.command("run")
    champion = faults.champion(shop).number
    wait_until(lambda: all(one.version("generator") == champion for one in shop.servers), 120)
    return shop.check_log()


def standing(shop: Shop) -> list[str]:
    """What `doctor` and /health say, once the servers have had time to look again."""

    def said() -> list[str]:
        answers = (server.client.get("/health").json() for server in shop.servers)
        return [text for one in answers for text in one["problems"] + one["alarms"]]

    with suppress(AssertionError):
        wait_until(lambda: not said(), 30)
    return shop.alarms() + said()


def play_night(shop: Shop, starting: list, lasting: dict, messages: list) -> str:
    """`lasting` holds the faults that are under way."""
    rows, events = shop.todays()
    shop.export(rows)
    first, half = len(messages), len(events) // 2
    shop.send(events[:half])
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(shop.send, events[half:], 2, 0.1)
        lasting |= {fault: fault(shop) for fault in starting}
        asked = {next(one) for one in lasting.values()}
        names, needs_person = [one.__name__ for one in lasting], lasting.keys() & {*faults.ALARMED}
        if not needs_person or asked & {"late", "not yet late"}:
            sending.result()
        if "not yet late" in asked:
            shop.command("run")
            return f"{names}: within its allowance"
        alarms = []
        if not needs_person:
            finish_run(shop)
        elif "no ledger" not in asked:
            if "no run" not in asked:
                shop.command("run", may_fail=True, **shop.run_env)
            alarms = shop.alarms()
            shop.expect(alarms, f"doctor missed {names}")
        if needs_person:
            # Where no run can post, a server does, once the fault has lasted a minute.
            with suppress(AssertionError):
                wait_until(lambda: len(messages) > first, 150)
            shop.expect(len(messages) > first, f"the webhook missed {names}")
        for fault in lasting.values():
            next(fault, None)
        lasting.clear()
        sending.result()
    if needs_person:
        finish_run(shop)
    shop.expect(not (left := standing(shop)), f"alarms stand: {left}")
    posted = [message["text"].partition(": ")[2][:110] for message in messages[first:]]
    shop.expect(needs_person or not posted, f"a false alarm: {posted}")
    return f"{names or 'healthy'}: doctor {alarms or 'quiet'}, webhook {posted or 'quiet'}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder")
    parser.add_argument("--nights", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--stores", action="store_true")
    parser.add_argument("--only", nargs="+", help="these faults, one a night")
    options = parser.parse_args()
    nights = plan(options.nights, options.seed)
    if options.only:
        nights = [[getattr(faults, name)] if name != "none" else [] for name in options.only]

    with ExitStack() as stack:
        (disk := options.folder.resolve() / "disk").mkdir(parents=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1g", "tmpfs", disk], check=True)
        stack.callback(subprocess.run, ["umount", "--lazy", disk])
        (url, messages), proxy, stores = stack.enter_context(webhook()), None, {}
        if options.stores:
            proxy, ledger = stack.enter_context(proxied(new_database()))
            stores = {"ledger_url": ledger, "mlflow_url": MLFLOW, "mlflow_prefix": uuid.uuid4().hex}
        shop, stop = Shop(disk.parent, len(nights), options.seed, stores, url), threading.Event()
        shop.proxy, lasting = proxy, {}
        stack.callback(lambda: [server.stop() for server in shop.servers])
        askers = stack.enter_context(ThreadPoolExecutor(2))
        stack.callback(stop.set)
        asking = [askers.submit(shop.keep_asking, number, stop) for number in range(2)]
        for number, starting in enumerate(nights):
            started, known = time.perf_counter(), len(shop.wrong)
            shop.set_day(FIRST_DAYS + number)
            told = play_night(shop, starting, lasting, messages)
            print(f"night {number + 1}, {time.perf_counter() - started:.0f} s, {told}", flush=True)
            for wrong in shop.wrong[known:][:5]:
                print("  WRONG", wrong, flush=True)
        stop.set()
        for asker in asking:
            asker.result()
        shop.check_ledger(shop.workspace, shop.acknowledged)
        print(
            f"{len(shop.acknowledged):,} events acknowledged, {shop.check_log():,} rows in the log"
        )
    print(f"answers by status, and the slowest in seconds: {dict(shop.answers)}")
    print(f"{len(shop.wrong)} things went wrong", *shop.wrong[-5:], sep="\n")
    sys.exit(bool(shop.wrong))


main()
