"""Resuming, staleness, broken models, interruptions and clusters."""

import resource
import signal
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
from helpers import command, load, mixed_table, read_json, run, wait_until

from foldboard import InputError, compare
from foldboard.benchmarks import cli
from foldboard.benchmarks.engine.cluster import PoolPlugin, Request
from foldboard.benchmarks.engine.fingerprints import versions_that_matter
from foldboard.benchmarks.writeup import standin

QUICK = {"target": "y", "features": "raw", "folds": 2, "jobs": 1, "out": "run"}
DATA = ("--data", "table.csv", "--target", "y", "--features", "raw")


def trained(table, **options):
    return compare(table, **QUICK | options).files["leaderboard"]["jobs_trained"]


def entries(folder):
    return list(Path(folder, "store").glob("*.zip"))


def gone(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_only_what_changed_is_trained_again(plugins):
    table, models = mixed_table(), ["logistic", "mine.py:Good"]
    Path("helper.py").write_text("A = 1")
    plugins.write_text(plugins.read_text() + "\nimport helper\n")
    assert trained(table, models="logistic") == 2
    assert trained(table, models=models) == 2
    assert trained(table, models=models) == 0
    assert trained(table, models=["logistic(C=5)", "mine.py:Good"]) == 2
    plugins.write_text(plugins.read_text() + "\nB = 2\n")
    assert trained(table, models=models) == 2
    Path("helper.py").write_text("A = 2")
    assert trained(table, models=models) == 2
    table.loc[3, "size"] += 0.001
    assert trained(table, models=models) == 4


def test_a_file_with_a_column_of_codes_is_not_trained_again():
    standin.generate(1000).drop(columns="true_probability").to_csv("codes.csv", index=False)
    for expected in (5, 0):
        assert run("--data", "codes.csv", "--models", "logistic", "--out", "run").returncode == 0
        assert read_json("run/leaderboard.json")["jobs_trained"] == expected


def test_a_damaged_entry_is_recomputed():
    first = compare(mixed_table(), **QUICK, models="logistic").predictions
    cut, flipped = entries("run")
    cut.write_bytes(cut.read_bytes()[:100])
    content = bytearray(flipped.read_bytes())
    content[len(content) // 2] ^= 1
    flipped.write_bytes(content)
    again = compare(mixed_table(), **QUICK, models="logistic")
    assert again.files["leaderboard"]["jobs_trained"] == 2
    pd.testing.assert_frame_equal(again.predictions, first)


def test_a_users_file_is_never_replaced():
    Path("run").mkdir()
    Path("run/report.html").write_text("mine")
    with pytest.raises(InputError, match="not foldboard's"):
        trained(mixed_table(), models="logistic")
    assert Path("run/report.html").read_text() == "mine"


def test_each_broken_model_costs_one_row(table_file, plugins):
    models = [f"mine.py:{name}" for name in ("Raises", "Crashes", "Hangs", "Nan", "Good")]
    done = run(
        *DATA, "--models", *models, "logistic", "--folds", 2, "--time-limit", 8, "--out", "run"
    )
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    assert "[red]no luck" in done.stdout
    rows = {row["name"]: row for row in read_json("run/leaderboard.json")["rows"]}
    reasons = {"Raises": "no luck", "Crashes": "exit status 7", "Hangs": "time limit", "Nan": "NaN"}
    for name, reason in reasons.items():
        assert (rows[name]["status"], rows[name]["auc"]) == ("failed", None)
        assert reason in rows[name]["reason"]
    assert all(rows[name]["auc"] > 0.8 for name in ("Good", "logistic", "ensemble"))


def test_a_killed_run_resumes_and_two_runs_can_share_a_folder(table_file, plugins):
    options = (*DATA, "--models", "mine.py:Slow", "lightgbm", "--quiet")
    assert run(*options, "--out", "whole").returncode == 0
    process = psutil.Popen(command(*options, "--out", "broken"))
    wait_until(lambda: len(entries("broken")) >= 2)
    workers = process.children(recursive=True)
    process.kill()
    process.wait()
    wait_until(lambda: all(map(gone, workers)))
    kept = {entry: entry.stat().st_mtime_ns for entry in entries("broken")}

    rivals = [subprocess.Popen(command(*options, "--out", "broken")) for _ in range(2)]
    assert [rival.wait() for rival in rivals] == [0, 0]
    assert all(entry.stat().st_mtime_ns == stamp for entry, stamp in kept.items())
    pd.testing.assert_frame_equal(
        *(pd.read_parquet(f"{out}/oof.parquet") for out in ("whole", "broken")), check_exact=True
    )


def test_ctrl_c_shows_what_finished_and_leaves_no_process(table_file, plugins):
    line = command(
        *DATA, "--models", "logistic", "mine.py:Hangs", "--out", "run", "--folds", 2, "--jobs", 4
    )
    process = psutil.Popen(
        line,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(lambda: len(entries("run")) == 2 and list(Path().glob("hanging-*")))
    workers = process.children(recursive=True)
    process.send_signal(signal.SIGINT)
    out, errors = process.communicate(timeout=30)
    assert process.returncode == 130
    assert "Traceback" not in errors
    assert "best" in next(line for line in out.splitlines() if "logistic" in line)
    assert workers and all(map(gone, workers))


def test_a_write_that_fails_gets_one_clear_line(table_file, capsys):
    done = run(
        *DATA, "--quiet", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    if Path("/dev/full").exists():
        assert cli.guarded(lambda _: Path("/dev/full").write_text("x"), []) == 2
        assert "The disk is full" in capsys.readouterr().err


@pytest.fixture
def cluster():
    """A scheduler's address and its two workers, which cannot see the table or the plug-in."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, dask = f"tcp://127.0.0.1:{port}", Path(sys.executable).with_name("dask")
    Path("elsewhere").mkdir()
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [dask, "worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", "."]
    lines = [[dask, "scheduler", "--port", str(port)], worker, worker]
    members = [psutil.Popen([*line, *loopback], cwd="elsewhere") for line in lines]
    yield address, members[1:]
    for member in members:
        member.kill()
        member.wait()


def test_a_dask_cluster_outlives_a_killed_client_and_a_killed_worker(table_file, plugins, cluster):
    address, workers = cluster
    hanging = command(*DATA, "--models", "mine.py:Hangs", "--scheduler", address, "--out", "hung")
    with subprocess.Popen(hanging) as client:
        try:
            wait_until(lambda: len(list(Path("elsewhere").glob("hanging-*"))) == 2)
            started = [child for worker in workers for child in worker.children()]
            tables = list(Path("elsewhere").rglob("table"))
        finally:
            client.kill()
    assert len(tables) == 2
    wait_until(lambda: all(map(gone, started)) and not any(map(Path.exists, tables)))

    options = (*DATA, "--models", "mine.py:Slow", "lightgbm", "--seeds", 2)
    assert run(*options, "--out", "local").returncode == 0
    process = subprocess.Popen(command(*options, "--scheduler", address, "--out", "remote"))
    wait_until(lambda: len(entries("remote")) >= 5)
    assert workers[0].children()
    workers[0].kill()
    assert process.wait(120) == 0
    pd.testing.assert_frame_equal(
        *(pd.read_parquet(f"{out}/oof.parquet") for out in ("local", "remote")), check_exact=True
    )


def test_a_dask_worker_names_what_differs_from_the_client(tmp_path):
    plugin = PoolPlugin(load(mixed_table()).table, None, "other code")
    state = SimpleNamespace(nthreads=1)
    plugin.setup(SimpleNamespace(address="worker 1", local_directory=tmp_path, state=state))
    versions = versions_that_matter(["numpy", "pandas"]) | {"numpy": "1.0"}
    failure = plugin.run(Request(None, [], versions))
    plugin.teardown(None)
    assert failure.reason == (
        f"worker 1 has numpy {np.__version__} where the client has 1.0, "
        "and another version of foldboard's code than the client"
    )
