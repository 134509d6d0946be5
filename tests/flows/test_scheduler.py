"""The order of stages, on a graph of our own. The other tests run the real one."""

import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from types import SimpleNamespace

from chronorec.flows import scheduler

NEEDS = {"data": [], "slow": ["data"], "quick": ["data"], "after quick": ["quick"], "last": []}


def leading_to(*targets):
    found = {}
    for target in targets:
        found |= leading_to(*NEEDS[target]) | {target: NEEDS[target]}
    return found


def test_a_job_goes_on_while_anothers_stage_runs_and_each_stage_runs_once(monkeypatch):
    done, overtaken = [], threading.Event()

    def reproduce(stage):
        assert set(NEEDS[stage]) <= set(done)
        assert stage != "slow" or overtaken.wait(10)
        done.append(stage)
        if stage == "after quick":
            overtaken.set()

    with ThreadPoolExecutor(4) as pool:
        task = SimpleNamespace(submit=lambda _, stage: pool.submit(reproduce, stage))
        monkeypatch.setattr(scheduler, "_reproduce", task)
        monkeypatch.setattr(scheduler, "as_completed", as_completed)
        jobs = iter([["slow"], ["last", "quick"]]), iter([["quick"], [], ["after quick"]])
        scheduler.Scheduler(SimpleNamespace(leading_to=leading_to), workers=2).interleave(*jobs)
    assert done == ["data", "quick", "after quick", "slow", "last"]
