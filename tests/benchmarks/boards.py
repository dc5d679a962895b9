"""Result records made by hand, for the reports' tests."""

import numpy as np
import pandas as pd
from msgspec.structs import replace

from foldboard.benchmarks import records
from foldboard.benchmarks.reports import tables
from foldboard.benchmarks.reports.recommendation import recommend

SETTINGS = records.RunSettings(
    features="auto", preset="default", seed=0, seeds=1, folds=2, split="2 folds"
)
CLASSES = {"binary": ["no", "yes"], "multiclass": ["a", "b:c", "7"], "regression": []}
ODD_TEXT = "<script>alert(1)</script> [red]$x$ größe 大"


def data(task="binary", **fields):
    classes = fields.pop("classes", CLASSES[task])
    plain = records.Data(
        name="table",
        stand_in=False,
        rows=1000,
        target="y",
        classes=classes,
        class_rows=[940, 60] if task == "binary" else [100] * len(classes),
        mean=180921.2 if task == "regression" else None,
        kinds={"size": "number"},
        left_out={"ticket": "an id"},
        giveaways={},
    )
    return replace(plain, **fields)


def heading(task="binary", title="AUC", higher=True, **fields):
    plain = {"data": data(task), "settings": SETTINGS, "versions": {"numpy": "2"}, "setup": ""}
    metric = {"metric": title.lower(), "metric_title": title, "higher_is_better": higher}
    return {"task": task} | metric | plain | fields


def difference(delta, half, verdict):
    ends = {"ci_low": delta - half, "ci_high": delta + half}
    return {"delta": delta, "detectable": half, "margin": 0.001, "verdict": verdict} | ends


def row(name, score=0.9, seconds=1.0, gap=None, **fields):
    """`gap` is (delta, half of the interval, verdict), against the best."""
    return records.BoardRow(
        name=name,
        status="ok",
        score=score,
        ci_low=score - abs(score) / 50,
        ci_high=score + abs(score) / 50,
        fold_scores=[score * 0.99, score * 1.01],
        seconds=seconds,
        vs_best=gap and records.Comparison(name=name, against="", **difference(*gap)),
        **fields,
    )


def board(rows, **fields):
    fields = (
        heading(**{k: fields.pop(k) for k in ("task", "title", "higher") if k in fields}) | fields
    )
    advice = recommend(rows, fields["metric_title"], fields["higher_is_better"])
    return records.Leaderboard(rows=rows, comparisons=[], recommendation=advice, **fields)


def change(name, before, after, half=0.001, verdict="better"):
    gap = difference(after - before, half, verdict)
    return records.Change(name=name, before=before, after=after, **gap)


def printed(leaderboard):
    return tables.as_text(tables.of_run(records.RunRecords(leaderboard=leaderboard)))


def words(text):
    return " ".join(text.split())


def out_of_fold(task, rows=2000, classes=None):
    """Predictions of a row called `model`, with a first tenth that was never scored."""
    rng = np.random.default_rng(0)
    if task == "regression":
        predicted = rng.lognormal(12, 0.4, rows)
        columns = {"target": predicted * rng.lognormal(0, 0.1, rows), "model": predicted}
    elif task == "binary":
        chances = rng.beta(1, 4, rows)
        columns = {"target": (rng.random(rows) < chances).astype(int), "model": chances}
    else:
        classes = classes or CLASSES[task]
        chances = rng.dirichlet(np.full(len(classes), 0.3), rows)
        labels = (chances.cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1)
        columns = {f"model:{label}": chances[:, i] for i, label in enumerate(classes)}
        columns["target"] = np.array(classes)[labels]
    oof = pd.DataFrame({"fold": pd.array(np.arange(rows) % 2, "Int64")} | columns)
    oof.loc[: rows // 10, oof.columns != "target"] = None
    return oof
