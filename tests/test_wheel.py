import os
import shutil
import subprocess
import sys
import zipfile

from support import REPOSITORY

SOURCE = ("chronorec", "app", "flows", "registry", "components")


def test_the_demo_runs_from_a_built_wheel_in_an_empty_folder(tmp_path):
    source, site, empty = tmp_path / "source", tmp_path / "site", tmp_path / "empty"
    for folder in SOURCE:
        shutil.copytree(REPOSITORY / folder, source / folder)
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(REPOSITORY / file, source)
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    # The editable install would hide a file that the wheel lacks.
    for folder in SOURCE:
        installed = site / "chronorec" / ("" if folder == "chronorec" else folder)
        for file in (REPOSITORY / folder).rglob("*.*"):
            if file.suffix in (".py", ".yaml"):
                assert (installed / file.relative_to(REPOSITORY / folder)).exists()

    empty.mkdir()
    run = {"cwd": empty, "env": os.environ | {"PYTHONPATH": str(site)}, "text": True}
    where = "import chronorec.flows as flows; print(flows.__file__)"
    assert subprocess.check_output([sys.executable, "-c", where], **run).startswith(str(site))
    output = subprocess.check_output([sys.executable, "-m", "chronorec", "demo"], **run)
    heading, _, _, *rows = output.splitlines()[-8:]
    assert "simulated user" in heading
    assert "from the champion (version 1)" in heading
    assert sum("Bakery" in row or "Coffee" in row for row in rows) >= 3
    assert [file.name for file in empty.iterdir()] == ["chronorec-demo"]
