"""Keys, pruning, and the memory that workers may take."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from foldboard import InputError
from foldboard.benchmarks import limits
from foldboard.benchmarks.data.table import Part, Table
from foldboard.benchmarks.digests import content_digest
from foldboard.benchmarks.engine import fingerprints, pool, store
from foldboard.benchmarks.engine.folder import RunFolder
from foldboard.benchmarks.engine.jobs import Fit, Outcome, Predict
from foldboard.benchmarks.engine.keys import Keys
from foldboard.benchmarks.engine.preparing import FeaturePlan
from foldboard.benchmarks.engine.specs import ModelSpec
from foldboard.benchmarks.engine.store import Store
from foldboard.benchmarks.usercode.code import Code
from foldboard.features.recipe import FeatureSet
from foldboard.features.task import Binary

ROWS = pd.DataFrame({"x": np.arange(10.0)})
TABLE = Table(Binary(), ROWS, {"x": "number"}, np.arange(10) % 2, np.arange(10) // 5)
INSTALLATION = fingerprints.Installation.read()


def fit(adapter="logistic", seed=0, code=None):
    return Fit(ModelSpec(adapter, code=code), FeaturePlan(FeatureSet("raw")), Part(0), seed)


def changed(jobs, table=TABLE, installation=INSTALLATION):
    before, after = Keys(TABLE, INSTALLATION), Keys(table, installation)
    return [before.of(job) != after.of(job) for job in jobs]


@pytest.fixture
def folder(monkeypatch):
    monkeypatch.setattr(fingerprints.Installation, "read", lambda: INSTALLATION)
    folder = RunFolder(Path("run"))
    folder.store.mkdir(parents=True)
    folder.scratch.mkdir(parents=True)
    return folder


@pytest.mark.parametrize(
    ("file", "expected"),
    [("adapters/xgboost.py", [False, True, False]), ("nets/trainer.py", [True, True, True])],
)
def test_an_edit_changes_the_keys_of_the_jobs_that_could_run_it(file, expected):
    name = f"models/{file}"
    sources = INSTALLATION.sources | {name: INSTALLATION.sources[name] + b"# edited"}
    jobs = [fit(), fit("xgboost"), fit("mlp")]
    assert changed(jobs, installation=replace(INSTALLATION, sources=sources)) == expected


def test_a_key_holds_only_its_jobs_libraries_and_no_patch_number(monkeypatch):
    jobs = [fit(), fit("xgboost")]
    before = [Keys(TABLE, INSTALLATION).of(job) for job in jobs]
    version, python = fingerprints.metadata.version, fingerprints.platform.python_version_tuple()
    monkeypatch.setattr(
        fingerprints.metadata, "version", lambda name: "99" if name == "xgboost" else version(name)
    )
    monkeypatch.setattr(
        fingerprints.platform, "python_version", lambda: f"{python[0]}.{python[1]}.99"
    )
    assert [Keys(TABLE, INSTALLATION).of(job) in before for job in jobs] == [True, False]


def test_a_key_holds_only_the_tables_that_its_job_reads():
    jobs = [fit(), Predict(fit()), fit("", code=Code("m", "Model", {}, {}))]
    assert changed(jobs, replace(TABLE, test=ROWS)) == [False, True, False]
    assert changed(jobs, replace(TABLE, as_typed=ROWS)) == [False, False, True]
    assert changed(jobs, replace(TABLE, in_time_order=True)) == [True] * 3


def test_a_digest_follows_values_and_not_their_layout():
    text = pd.Series(["a", None, "bc"])
    assert content_digest(text) == content_digest(pd.concat([text[:1], text[1:]]).set_axis([5] * 3))
    others = [["ab", None, "c"], ["a", "", "bc"], [1, "1"], ["1", 1]]
    large = [pd.array([2**60 + step, None]) for step in range(2)]
    assert len({content_digest(pd.Series(values)) for values in [text, *others, *large]}) == 7


def test_an_entry_comes_back_as_it_was_put_with_its_files_compressed(folder):
    kept, outcome = replace(fit(), keep=True), Outcome(np.eye(3)[:2], files={"m": b"0" * 10**5})
    Store(folder, TABLE).put(kept, outcome)
    loaded = Store(folder, TABLE).get(kept)
    np.testing.assert_array_equal(loaded.predictions, outcome.predictions)
    assert loaded.files == outcome.files
    assert sum(file.stat().st_size for file in folder.store.iterdir()) < 5000


def test_pruning_drops_the_least_recently_used_and_nothing_of_this_run(folder, monkeypatch):
    def run(*seeds):
        current = Store(folder, TABLE)
        for seed in seeds:
            if not current.get(fit(seed=seed)):
                current.put(fit(seed=seed), Outcome(np.zeros((1000, 1))))
        current.prune()
        stored = {file.stem for file in folder.store.iterdir()}
        return [seed for seed in range(9) if Keys(TABLE, INSTALLATION).of(fit(seed=seed)) in stored]

    monkeypatch.setattr(store, "LEAST_BUDGET_BYTES", 20_000)  # two entries
    (mine := folder.store / "mine.zip").write_bytes(bytes(10**5))
    os.utime(mine, (0, 0))
    for seed in (0, 1, 2, 0):
        run(seed)
    assert run(3) == [0, 2, 3]
    assert run(4, 5, 6, 7, 8) == [0, 2, 3, 4, 5, 6, 7, 8]
    assert run(4) in ([4, a, b] for a in range(5, 9) for b in range(5, 9))
    assert mine.exists()


@pytest.mark.parametrize("files", limits.CGROUP_FILES)
def test_a_containers_limit_counts_also_from_a_group_above(files, monkeypatch, tmp_path):
    controller, limit, use, cache = files
    group = tmp_path / controller / "pod"
    group.mkdir(parents=True)
    (group / limit).write_text("500000000\n")
    (group / use).write_text("300000000\n")
    (group / "memory.stat").write_text(f"{cache} 100000000\n")
    (tmp_path / "own").write_text(f"0:{controller}:/pod/container\n")
    monkeypatch.setattr(limits, "CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "OWN_CGROUPS", tmp_path / "own")
    assert limits.available_memory() == 300e6
    with pytest.raises(InputError, match=r"0\.3 GB is free"):
        limits.affordable_workers(100, 10)


def test_indicator_columns_and_outputs_cost_workers(monkeypatch, folder):
    monkeypatch.setattr(limits, "available_memory", lambda: 4e9)
    monkeypatch.setattr(pool.warm, "cores", lambda: 8)
    codes = (np.arange(80_000) % 32).astype(np.int8)

    def workers(column, encoder):
        rows = pd.DataFrame(dict.fromkeys(map(str, range(100)), column))
        table = replace(TABLE, rows=rows, encoders=dict.fromkeys(rows, encoder))
        return pool.local_pool(table, folder.scratch, folder.log, None, None).size

    assert (workers(codes, "number"), workers(pd.Categorical(codes), "category")) == (4, 1)
    assert limits.affordable_workers(10**6, 5, outputs=20) < limits.affordable_workers(10**6, 5)
