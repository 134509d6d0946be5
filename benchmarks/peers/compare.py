"""Times ChronoRec and its peers in one run, each on one thread in a process of its own.

The peers are installed from PyPI into their own environment, the first time.
"""

import argparse
import json
import os
import subprocess
import sys
import venv
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).parent
_VARIANTS = ("paper", "default")
_VARIABLES = {
    **dict.fromkeys(("OMP_NUM_THREADS", "POLARS_MAX_THREADS"), "1"),
    # Our stages run with these, so the peers get them too.
    **dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(1 << 30)),
}


def peers_python(folder: Path) -> Path:
    python, installed = folder / "bin/python", folder / "requirements.txt"
    wanted = (HERE / installed.name).read_text()
    if not installed.exists() or installed.read_text() != wanted:
        venv.create(folder, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-qr", HERE / installed.name], check=True)
        installed.write_text(wanted)
    return python


def ask(python: Path | str, script: str, *arguments: object) -> dict:
    command = [python, HERE / script, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | _VARIABLES, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def in_turns(*sides: Callable[[], dict]) -> list[dict]:
    """Each side's middle result of three, so that a change in the host's load misleads less."""
    rounds = [[side() for side in sides] for _ in range(3)]
    return [sorted(own, key=itemgetter("rate"))[1] for own in zip(*rounds, strict=True)]


def print_row(work: str, form: str, ours: dict, theirs: dict) -> None:
    def spelled(side: dict) -> str:
        rate = side["rate"]
        text = form.format(rate=rate, seconds=1 / rate, ms=1000 / rate)
        return text + (f" to HR@10 {side['hit rate']:.1%}" if "hit rate" in side else "")

    apart = f", after {ours['embedding']:.0f} s of embedding" if "embedding" in ours else ""
    memory = f"{ours['MB']:,.0f} / {theirs['MB']:,.0f}"
    ratio = f"{ours['rate'] / theirs['rate']:.0f}"
    print(
        "|",
        " | ".join([work, spelled(ours) + apart, spelled(theirs), ratio, memory]),
        "|",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", type=Path, help="each with events and items.parquet")
    parser.add_argument("--venv", type=Path, default=Path("build/peers"))
    options = parser.parse_args()
    peer = peers_python(options.venv)

    def ours(*arguments: object) -> dict:
        return ask(sys.executable, "ours.py", *arguments)

    def theirs(*arguments: object) -> dict:
        return ask(peer, "theirs.py", *arguments)

    print("| Work | ChronoRec | Peer | Times as fast | Peak MB |\n" + "| --- " * 5 + "|")
    for work, name, form in (
        ("ranker_training", "Ranker training", "{rate:,.0f} samples/s"),
        ("ranking", "Ranking 500 candidates", "{ms:,.1f} ms"),
    ):
        *variants, bst = in_turns(
            *(partial(ours, work, v) for v in _VARIANTS), partial(theirs, work)
        )
        for variant, figures in zip(_VARIANTS, variants, strict=True):
            print_row(f"{name}, {variant}", form, figures, bst)
    for requests, name in (("many", "in batches"), ("one", "one at a time")):
        sides = in_turns(*(partial(side, "decoding", requests) for side in (ours, theirs)))
        print_row(f"Decoding, {name}", "{rate:,.0f} requests/s", *sides)
    for dataset in options.datasets:
        with TemporaryDirectory() as folder:
            ours("export", dataset, folder)
            sasrec = theirs("generator_training", folder)
        hybrid = ours("generator_training", dataset, sasrec["hit rate"])
        print_row(f"Generator training, {dataset.name}", "{seconds:.1f} s", hybrid, sasrec)


if __name__ == "__main__":
    main()
