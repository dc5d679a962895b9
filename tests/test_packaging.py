"""What is installed, and which part of it may import which."""

import ast
import json
import os
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT

# Each imports only from those before it; the names in one tuple do not import each other.
LAYERS = [
    ("features",),
    ("models",),
    ("benchmarks.digests", "benchmarks.limits", "benchmarks.options", "benchmarks.text"),
    ("benchmarks.records",),
    ("benchmarks.usercode",),
    ("benchmarks.data",),
    ("benchmarks.engine", "benchmarks.scoring"),
    ("benchmarks.saved",),
    ("benchmarks.analysis",),
    ("benchmarks.writeup", "benchmarks.reports"),
    ("benchmarks",),  # the commands and the studies
]
DEPTHS = {name: depth for depth, names in enumerate(LAYERS) for name in names}
REPORTS_MAY_IMPORT = {"benchmarks.records", "benchmarks.text"}
OWN_MODEL = """
import sys
from sklearn.linear_model import LogisticRegression
import features

class Model(LogisticRegression):
    def fit(self, x, y):
        open("worker.txt", "w").write(sys.modules["foldboard.models.plugin"].__file__)
        return super().fit(features.first(x), y)

    def predict_proba(self, x):
        return super().predict_proba(features.first(x))
"""
SCRIPT = """
import json, sys
path = list(sys.path)
{imports}
models_given = {{"object": models.own.Model(), "named": "models.own:Model"}}
result = foldboard.compare("table.csv", target="y", features="raw", models=models_given, jobs=1)
assert not result.problems and sys.path == path
print(json.dumps([foldboard.__file__, models.__file__, features.__file__]))
"""


def layer_of(module):
    names = [name for name in DEPTHS if f"{module}.".startswith(f"{name}.")]
    return max(names, key=len, default=None)


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{'.' * node.level}{node.module}.{alias.name}" for alias in node.names)


def may_import(importer, imported):
    if imported.startswith(".") or layer_of(imported):  # not through foldboard
        return False
    if not imported.startswith("foldboard."):
        return True
    layer = layer_of(imported.removeprefix("foldboard.")) or "benchmarks"
    if importer == "benchmarks.reports":
        return layer in {importer, *REPORTS_MAY_IMPORT}
    return layer == importer or DEPTHS[layer] < DEPTHS[importer]


def test_each_layer_imports_only_those_below_it():
    files = [
        file for top in ("features", "models", "benchmarks") for file in (ROOT / top).rglob("*.py")
    ]
    modules = {".".join(file.relative_to(ROOT).with_suffix("").parts): file for file in files}
    assert len(modules) > 100
    assert [
        (module, imported)
        for module, file in modules.items()
        for imported in imports_of(file)
        if not module.startswith("benchmarks.studies")
        and not may_import(layer_of(module), imported)
    ] == []


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The wheel, built from the sdist, in an environment that borrows only our libraries."""
    folder = tmp_path_factory.mktemp("installed")
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    [wheel], python = folder.glob("*.whl"), folder / "bin" / "python"
    venv.create(folder, symlinks=True)
    install = ["--python", python, "install", "--no-deps", "--no-index", "--no-compile", wheel]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    # A folder named in a .pth file has its own .pth files ignored, the editable install's too.
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return folder


def output(*command):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_wheel_takes_two_names_and_its_commands_start(installed):
    [wheel] = installed.glob("*.whl")
    names = [name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name]
    assert {name.split("/")[0] for name in names} == {"foldboard", "benchmarks"}
    assert not [name for name in names if "studies" in name or name.endswith("speed.py")]
    for command in ("run", "predict", "findings", "suite"):
        assert "usage" in output(installed / "bin/python", "-m", f"benchmarks.{command}", "--help")
    assert "RUN_DIR" in output(installed / "bin/foldboard", "predict", "--help")


@pytest.mark.parametrize(
    "imports", ["import features, models.own, foldboard", "import foldboard, models.own, features"]
)
def test_a_project_keeps_its_own_models_and_features(installed, imports, table_file, tmp_path):
    Path("models").mkdir()
    Path("models/__init__.py").touch()
    Path("models/own.py").write_text(OWN_MODEL)
    Path("features.py").write_text("def first(x):\n    return x[:, :2]\n")
    Path("script.py").write_text(SCRIPT.format(imports=imports))
    ours, *theirs = json.loads(output(installed / "bin/python", "script.py"))
    assert all(Path(file).is_relative_to(tmp_path) for file in theirs)
    assert all(
        Path(file).is_relative_to(installed) for file in (ours, Path("worker.txt").read_text())
    )
