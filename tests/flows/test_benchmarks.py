"""The scripts behind the docs' figures use the product's insides, which may change under them."""

import subprocess
import sys

from support import REPOSITORY, TINY_GENERATOR, TINY_RANKER

BENCHMARKS = REPOSITORY / "benchmarks"
SCRIPT = f"""
import sys
from pathlib import Path
import {", ".join(file.stem for file in BENCHMARKS.glob("*.py"))}
from experiment import GeneratorSettings, Job, RankerSettings, run_jobs
variants = GeneratorSettings(**{TINY_GENERATOR}), RankerSettings(**{TINY_RANKER})
dte.print_costs({{"tiny": variants[1]}}, Path(sys.argv[1]))
generator, ranker = run_jobs([Job(Path(sys.argv[1]), one, 0) for one in variants], workers=1)
print(generators.scores([generator], "HR@10").mean, rankers.scores([ranker], "auc").mean)
"""


def test_every_script_imports_and_an_experiment_trains_both_models(workspace):
    command = [sys.executable, "-c", SCRIPT, workspace]
    hit_rate, auc = map(float, subprocess.check_output(command, cwd=BENCHMARKS).split()[-2:])
    assert hit_rate > 0.1
    assert auc > 0.55
