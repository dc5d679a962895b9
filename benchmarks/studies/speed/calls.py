"""Time calls inside one Python process, and print the seconds as a JSON list.

It is run in each checkout, so it uses only names that both have, and `load` where there is one.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import pandas as pd

import foldboard

FIVE = ["logistic", "xgboost", "lightgbm", "mlp", "two-branch"]
SINGLE_ROWS = 200


def seconds(call: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def second(first_file: str, second_file: str, out: str) -> list[float]:
    foldboard.compare(first_file, models=FIVE, out=f"{out}/first")
    return [seconds(partial(foldboard.compare, models=FIVE, out=f"{out}/second"), second_file)]


def score(run_folder: str, file: str) -> list[float]:
    """One row's median, then the whole table."""
    rows = pd.read_csv(file)
    if hasattr(foldboard, "load"):
        predict, repeats = foldboard.load(run_folder).predict, SINGLE_ROWS
    else:
        predict, repeats = partial(foldboard.predict, run_folder), 1
    singles = [seconds(predict, rows.iloc[[i]]) for i in range(repeats)]
    return [statistics.median(singles), seconds(predict, rows)]


if __name__ == "__main__":
    timed: dict[str, Callable[..., list[float]]] = {"second": second, "score": score}
    print(json.dumps(timed[sys.argv[1]](*sys.argv[2:])))
