"""Workers that stay warm between runs, and never serve anything of the last one."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from helpers import ROOT, mixed_table, wait_until

from foldboard import compare
from foldboard.benchmarks.engine import warm, worker
from foldboard.benchmarks.engine.fingerprints import Installation

QUICK = {"target": "y", "features": "raw", "folds": 2, "jobs": 1, "quiet": True}
PROBE = """
import importlib, os
import numpy as np
from helper import CHANCE

class Probe:
    def fit(self, x, y):
        print("fitted on", len(x), "with", os.environ["PROBE"])
        open(f"pid-{os.getpid()}", "w").close()

    def predict_proba(self, x):
        return np.full(len(x), CHANCE)

class Indirect(Probe):
    def predict_proba(self, x):
        return np.full(len(x), importlib.import_module("unseen").CHANCE)
"""
ADAPTER = """
import numpy as np
from foldboard.models.contract import Description, Model

DESCRIPTION = Description(libraries=(), imports=(), form="tree")

class Adapter(Model):
    fit = save = load = lambda *_: None

    def predict(self, rows):
        return np.full((len(rows.values), 1), 0.25)
"""
EDITING_SCRIPT = """
from pathlib import Path
import foldboard
from foldboard.benchmarks.engine.runner import Runner

def chance():
    options = dict(target="y", features="raw", folds=2, jobs=1, models="constant", out="run")
    return foldboard.compare("table.csv", **options).predictions["constant"].max()

def edit_then_run(*arguments, run=Runner.run):
    file = Path("foldboard/models/adapters/constant.py")
    file.write_text(file.read_text().replace("0.25", "0.125"))
    return run(*arguments)

Runner.run = edit_then_run  # after the keys' code is read, and before a worker imports it
print(chance(), chance())
"""


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def probe_run(folder, monkeypatch, rows, chance, model="Probe"):
    """Run in a new folder; returns the prediction, the worker's id and its log."""
    folder.mkdir(exist_ok=True)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PROBE", folder.name)
    Path("probe.py").write_text(PROBE)
    for name in ("helper", "unseen"):
        Path(f"{name}.py").write_text(f"CHANCE = {chance}")
    result = compare(mixed_table(rows), **QUICK, models=f"probe.py:{model}", out=f"run-{rows}")
    pids = {file.name for file in Path().glob("pid-*")}
    log = Path(f"run-{rows}/.foldboard/workers.log").read_text()
    return result.predictions[model].max(), pids, set(log.splitlines())


def test_a_warm_worker_takes_the_new_table_code_folder_variables_and_log(tmp_path, monkeypatch):
    first = probe_run(tmp_path / "one", monkeypatch, 100, 0.25)
    second = probe_run(tmp_path / "two", monkeypatch, 200, 0.75)
    assert len(first[1]) == 1
    assert second == (0.75, first[1], {"fitted on 100 with two"})


def test_a_file_that_a_plug_in_imports_by_name_is_not_served_stale(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    assert probe_run(tmp_path, monkeypatch, 100, 0.25, "Indirect")[0] == 0.25
    assert probe_run(tmp_path, monkeypatch, 200, 0.125, "Indirect")[0] == 0.125


def test_an_adapter_edited_during_a_run_counts_from_the_next_run(table_file):
    shutil.copytree(ROOT / "foldboard", "foldboard", ignore=shutil.ignore_patterns("studies"))
    Path("foldboard/models/adapters/constant.py").write_text(ADAPTER)
    done = subprocess.run([sys.executable, "-c", EDITING_SCRIPT], capture_output=True, text=True)
    assert done.stdout.split() == ["0.25", "0.125"], done.stderr


def test_an_idle_worker_ends(monkeypatch):
    monkeypatch.setattr(worker, "IDLE_SECONDS", 0.05)
    idle = worker.Worker(Installation.read())
    idle.in_use = True
    pid = idle.submit(lambda: idle.call(os.getpid)).result()
    warm.give_back([idle])
    wait_until(lambda: gone(pid))
    warm.end_waiting_workers()
    assert gone(pid)


@pytest.mark.parametrize("ending", ["", "os.kill(os.getpid(), 9)"])
def test_a_warm_worker_ends_with_its_parent_though_a_fork_lives_on(ending):
    script = f"""
import os, sys
from foldboard.benchmarks.engine import warm
[worker] = warm.borrow(1, warm.Installation.read())
print(worker.submit(lambda: worker.call(os.getpid)).result(), flush=True)
warm.give_back([worker])
if not os.fork():
    os.read(0, 1)
    os._exit(0)
{ending}
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
        pid = int(parent.stdout.readline())
        parent.wait()
        wait_until(lambda: gone(pid))
        assert gone(pid)
