"""Score a peer on one table: `python score.py PEER FILE TARGET OUT.npz [DROP...]`.

Each peer pins its own libraries, so this script runs in the peer's environment and imports
nothing from foldboard.
"""

import sys
import tempfile
import time

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold


def autogluon(train: pd.DataFrame, labels: np.ndarray, scored: pd.DataFrame) -> np.ndarray:
    from autogluon.tabular import TabularPredictor

    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor("__label", eval_metric="roc_auc", path=folder, verbosity=0)
        predictor.fit(train.assign(__label=labels), time_limit=30)
        return predictor.predict_proba(scored)[1].to_numpy()


def lightgbm(train: pd.DataFrame, labels: np.ndarray, scored: pd.DataFrame) -> np.ndarray:
    from lightgbm import LGBMClassifier

    return np.asarray(LGBMClassifier(verbose=-1).fit(train, labels).predict_proba(scored))[:, 1]


def openfe(train: pd.DataFrame, labels: np.ndarray, scored: pd.DataFrame) -> np.ndarray:
    """Stock LightGBM with OpenFE's ten best features, found on the training rows."""
    from openfe import OpenFE, transform

    train = train.reset_index(drop=True)
    found = OpenFE().fit(train, pd.DataFrame({"label": labels}), n_jobs=2, verbose=False)
    train, scored = transform(train, scored.reset_index(drop=True), found[:10], n_jobs=2)
    return lightgbm(train, labels, scored)


def main(peer: str, file: str, target: str, out: str, *drop: str) -> None:
    table = pd.read_csv(
        file, sep=None, engine="python", skipinitialspace=True, encoding="utf-8-sig"
    ).drop(columns=list(drop))
    labels = pd.factorize(table.pop(target), sort=True)[0]
    if peer != "autogluon":  # LightGBM refuses brackets in names, and text that is no category
        table.columns = pd.Index([f"c{i}" for i in range(table.shape[1])])
        table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
    fit_and_predict = {"autogluon": autogluon, "lightgbm": lightgbm, "openfe": openfe}[peer]
    predictions = np.empty(len(table))
    start = time.perf_counter()
    for train, scored in StratifiedKFold(5, shuffle=True, random_state=0).split(table, labels):
        predictions[scored] = fit_and_predict(table.iloc[train], labels[train], table.iloc[scored])
    np.savez(out, predictions=predictions, labels=labels, seconds=time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
