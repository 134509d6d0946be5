import ast
import subprocess
import sys

import networkx
import pytest
from support import REPOSITORY

LAYERS = ["chronorec", "app", "flows", "registry", "components"]
PLATFORM = {"prefect", "mlflow", "dvc", "sqlalchemy", "streamlit"}


def imports_of(file):
    """Absolute names, as installed."""
    parts = file.relative_to(REPOSITORY).parts[:-1]
    package = parts if parts[0] == "chronorec" else ("chronorec", *parts)
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = [*package[: len(package) - node.level + 1]] if node.level else []
            module = base + (node.module.split(".") if node.module else [])
            yield from ([*module, alias.name] for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS[1:])
def test_imports_run_down_the_layers_only(layer):
    names = [name for file in (REPOSITORY / layer).rglob("*.py") for name in imports_of(file)]
    own = {name[1] for name in names if name[0] == "chronorec"}
    assert layer in own
    assert own <= set(LAYERS[LAYERS.index(layer) :])


def test_no_import_runs_in_a_circle():
    """Those inside functions count too."""
    files = [file for layer in LAYERS[1:] for file in (REPOSITORY / layer).rglob("*.py")]
    modules = {
        ".".join(("chronorec", *file.relative_to(REPOSITORY).with_suffix("").parts)).removesuffix(
            ".__init__"
        ): file
        for file in files
    }
    graph = networkx.DiGraph()
    for module, file in modules.items():
        for name in imports_of(file):
            either = (".".join(parts) for parts in (name, name[:-1]))
            graph.add_edge(module, next((one for one in either if one in modules), "a library"))
    assert graph.number_of_edges() > len(modules)
    assert next(networkx.simple_cycles(graph), None) is None


def loaded_by(code):
    script = f"import sys\n{code}\nprint(*{{name.split('.')[0] for name in sys.modules}})"
    return set(subprocess.check_output([sys.executable, "-P", "-c", script], text=True).split())


def test_components_need_no_platform():
    files = sorted((REPOSITORY / "components").rglob("[a-z]*.py"))
    assert not {name[0] for file in files for name in imports_of(file)} & PLATFORM
    modules = [".".join(file.relative_to(REPOSITORY).with_suffix("").parts) for file in files]
    loaded = loaded_by("\n".join(f"import chronorec.{module}" for module in modules))
    assert "torch" in loaded
    assert not loaded & PLATFORM


def test_the_command_line_starts_without_heavy_imports():
    assert not loaded_by("import chronorec.cli") & (PLATFORM | {"torch", "polars", "numpy"})
