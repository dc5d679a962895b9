"""Packing and importing users' code, and their feature functions and transformers."""

import importlib
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cloudpickle
import msgspec
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import OneHotEncoder, TargetEncoder

from foldboard import InputError
from foldboard.benchmarks.usercode import importing
from foldboard.benchmarks.usercode.code import Code
from foldboard.benchmarks.usercode.features import FittedTransformer, UserFeatures

MODEL = """
from __future__ import annotations
from dataclasses import dataclass
import parts.numbers

@dataclass
class Model:
    scale: int = 1

    def answer(self):
        from helper import VALUE
        return self.scale * (VALUE + parts.numbers.ONE)
"""
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "id": np.arange(300),
        "Name": RNG.choice(["Smith, Mr. J", "Jones, Mrs. A", "Brown, Miss B"], 300),
        "Age": np.where(np.arange(300) == 151, np.nan, RNG.integers(1, 80, 300)),
        "Ticket": RNG.integers(0, 150, 300).astype(str),
    }
)
LABELS = RNG.integers(0, 2, 300)


def project(folder, value):
    Path(folder, "parts").mkdir(parents=True, exist_ok=True)
    Path(folder, "models.py").write_text(MODEL)
    Path(folder, "helper.py").write_text(f"VALUE = {value}")
    Path(folder, "parts/numbers.py").write_text("ONE = 1")
    return Code.of(f"{folder}/models.py:Model")


def test_two_plug_ins_keep_their_own_helpers_and_leave_the_callers_imports_alone():
    codes = [project("a", 10), project("b", 20)]
    path, modules = list(sys.path), dict(sys.modules)
    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(lambda code: code.load()().answer(), codes * 20))
    assert answers == [11, 21] * 20
    assert sys.path == path
    assert all(sys.modules[name] is module for name, module in modules.items())
    assert not {"helper", "parts", "plugin_models"} & sys.modules.keys()


def test_a_pickle_loads_from_the_saved_code_alone():
    code = project("a", 10)
    content = cloudpickle.dumps(code.load()(scale=2))
    saved = msgspec.json.decode(msgspec.json.encode(code), type=Code)
    project("a", 99)
    importing.forget_all()
    assert saved.unpickle(content).answer() == 22
    assert repr(saved) == repr(code) != repr(Code.of("a/models.py:Model"))


def test_a_traceback_shows_the_users_line():
    Path("broken.py").write_text("def fail():\n    return 1 / 0\n")
    with pytest.raises(ZeroDivisionError) as caught:
        Code.of("broken.py:fail").load()()
    assert "return 1 / 0" in "".join(traceback.format_exception(caught.value))


def test_a_reloaded_function_runs_its_new_code(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    source = "def add(table):\n    return table[['Age']].add_suffix('+') + {}\n"
    Path("edited.py").write_text(source.format(1))
    module = importlib.import_module("edited")
    try:
        first = UserFeatures.inspect(module.add, TABLE, LABELS)[1]
        Path("edited.py").write_text(source.format(100))
        second = UserFeatures.inspect(importlib.reload(module).add, TABLE, LABELS)[1]
    finally:
        del sys.modules["edited"]
    assert (second - first).max().item() == 99


def test_loading_leaves_a_notebooks_own_class_as_it_is():
    notebook = {"__name__": "__main__", "SCALE": 1}
    exec("class Model:\n    def answer(self):\n        return SCALE", notebook)
    code = Code.of(notebook["Model"]())
    notebook["SCALE"] = 2
    assert (code.load().answer(), notebook["Model"]().answer()) == (1, 2)


def test_a_transformer_that_asks_for_two_processes_finds_its_own_files():
    Path("parallel.py").write_text(
        "from sklearn.compose import make_column_transformer as columns\n"
        "from sklearn.preprocessing import FunctionTransformer\n"
        "def twice(x):\n    return 2 * x\n"
        "doubled = columns((FunctionTransformer(twice), ['id']), n_jobs=2)\n"
    )
    _, added = UserFeatures(Code.of("parallel.py:doubled"), True).fit(TABLE, LABELS)
    assert added.iloc[:, 0].tolist() == list(range(0, 600, 2))


def test_code_knows_which_columns_it_names():
    Path("named.py").write_text("def add(table):\n    return table.site + table['Row id']\n")
    in_file = Code.of("named.py:add")
    assert [in_file.mentions(name) for name in ("site", "Row id", "id")] == [True, True, False]
    given = Code.of(make_column_transformer((OneHotEncoder(), ["site"])))
    assert [given.mentions(name) for name in ("site", "id")] == [True, False]


@pytest.mark.parametrize(
    "function",
    [
        lambda t: t.groupby("Name")["Age"].transform("mean"),
        lambda t: t["Ticket"].map(t["Ticket"].value_counts()),
        lambda t: t["Age"].rank(),
        lambda t: t["Age"].fillna(t["Age"].median()),
        lambda t: t["Age"].shift(),
        lambda t: t["Name"].astype("category").cat.codes,
        lambda t: pd.qcut(t["Age"], 4, labels=False),
    ],
)
def test_a_function_that_depends_on_its_batch_is_refused(function):
    with pytest.raises(InputError, match=r"depends on the other rows.*fit and transform"):
        UserFeatures.inspect(function, TABLE, LABELS)


@pytest.mark.parametrize(
    ("function", "columns"),
    [
        (lambda t: t.assign(mr=t["Name"].str.contains("Mr.", regex=False)), ["mr"]),
        (lambda t: pd.get_dummies(t["Name"].str[0]), ["B", "J", "S"]),
        (lambda t: pd.cut(t["Age"], [0, 18, 99]).rename("band"), ["band"]),
        (lambda t: np.sqrt(t[["Age"]].to_numpy()), ["added 0"]),
    ],
)
def test_a_function_of_each_row_gives_a_row_the_same_alone(function, columns):
    features, added = UserFeatures.inspect(function, TABLE, LABELS)
    assert list(added.columns) == columns
    pd.testing.assert_frame_equal(features.apply(TABLE[7:8]), added[7:8])


def test_a_supervised_transformer_keeps_a_rows_label_out_of_its_own_value():
    given = make_column_transformer(
        (TargetEncoder(), ["Ticket"]), ("passthrough", ["id"]), (OneHotEncoder(), ["Name"])
    ).set_params(sparse_threshold=1)
    features, added = UserFeatures.inspect(given, TABLE, LABELS)
    assert features.in_fold and added.columns.empty

    transformer, added = features.fit(TABLE, LABELS)
    loaded = FittedTransformer.load(features.code, transformer.save())
    expected = given.fit(TABLE, LABELS).transform(TABLE).toarray()
    np.testing.assert_allclose(loaded.apply(TABLE), np.delete(expected, 1, axis=1))  # not the id
    assert np.corrcoef(added.iloc[:, 0], LABELS)[0, 1] < 0.2
    assert np.corrcoef(expected[:, 0], LABELS)[0, 1] > 0.5
    pd.testing.assert_frame_equal(features.fit(TABLE, LABELS)[1], added)


def test_a_plain_transformer_learns_in_fit_and_may_not_in_transform():
    class Counts:
        def fit(self, table):
            self.counts = table["Name"].value_counts()

        def transform(self, table):
            return table["Name"].map(self.counts).rename("count")

    class Recounts(Counts):
        def transform(self, table):
            self.fit(table)
            return super().transform(table)

    transformer, _ = UserFeatures(Code.of(Counts), True).fit(TABLE[:100], LABELS[:100])
    expected = (TABLE["Name"][:100] == TABLE["Name"][200]).sum()
    assert transformer.apply(TABLE[200:201])["count"].item() == expected
    with pytest.raises(InputError, match="depends on the other rows"):
        UserFeatures(Code.of(Recounts), True).fit(TABLE, LABELS)
