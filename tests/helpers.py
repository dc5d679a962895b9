"""Small tables, and short ways to load and run them."""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from foldboard.benchmarks.data import dataset
from foldboard.benchmarks.data.roles import assign_roles
from foldboard.benchmarks.options import Options
from foldboard.benchmarks.writeup.sources import locate_any

ROOT = Path(__file__).parent.parent
TASKS = ("binary", "multiclass", "regression")


def mixed_table(rows=400, seed=0, task="binary"):
    """`size`, `colour` and `member` carry the signal; `weight` and `joined` carry none."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "size": rng.normal(0, 1, rows).round(4),
            "weight": rng.lognormal(3, 1, rows).round(2),
            "colour": rng.choice(["red", "green", "dark, blue"], rows),
            "member": rng.choice(["yes", "no"], rows),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
        }
    )
    logit = 2 * table["size"] + 2 * (table["colour"] == "red") - (table["member"] == "yes")
    table.loc[::17, "weight"] = np.nan
    latent = logit - rng.logistic(size=rows)
    targets = {
        "binary": (latent > 0).astype(int),
        "multiclass": np.array(["low", "mid", "Top"])[np.digitize(latent, [-1.2, 1.5])],
        "regression": (100 * np.exp(latent / 4)).round(2),
    }
    return table.assign(y=targets[task])


def load(data, **options):
    options = Options(data, **{"target": "y"} | options)
    sources = locate_any(options)
    roles = assign_roles(sources, options)
    return dataset.load(sources, roles, options, with_test=True, with_as_typed=True)


def command(*arguments, module="benchmarks.run"):
    return [sys.executable, "-m", module, *map(str, arguments)]


def run(*arguments, module="benchmarks.run", **keywords):
    line = command(*arguments, module=module)
    return subprocess.run(line, capture_output=True, text=True, check=False, **keywords)


def read_json(file):
    return json.loads(Path(file).read_text())


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)
