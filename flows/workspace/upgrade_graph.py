"""The least change that an edited dvc.yaml of an earlier format needs in order to run."""

from pathlib import Path

from ruamel.yaml import YAML

from ...components.runtime.files import replacing
from .params import read_yaml


def upgrade_graph(file: Path, found_format: int) -> None:
    if found_format >= 2:
        return
    read_yaml(file)  # for its message, if the edit broke the file
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 1000
    graph = yaml.load(file)
    # Since format 2, rankers read the items' text.
    for name in ("ranker", "refresh_ranker"):
        deps = graph["stages"].get(name, {}).get("do", {}).get("deps")
        if deps is not None and "artifacts/embed" not in deps:
            deps.append("artifacts/embed")
    with replacing(file) as partial:
        yaml.dump(graph, partial)
