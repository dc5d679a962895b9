import os

from foldboard.benchmarks.engine.worker import ENVIRONMENT

os.environ.update(ENVIRONMENT)  # tests that train in this process do so as a worker would

import pytest
from helpers import mixed_table
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

PLUGINS = """
import os, time
import numpy as np
from sklearn.linear_model import LogisticRegression

class Good(LogisticRegression):
    pass

class Slow(LogisticRegression):
    def fit(self, x, y):
        time.sleep(0.4)
        return super().fit(x, y)

class Raises(LogisticRegression):
    def fit(self, x, y):
        raise RuntimeError("[red]no luck")

class Crashes(LogisticRegression):
    def fit(self, x, y):
        os._exit(7)

class Hangs(LogisticRegression):
    def fit(self, x, y):
        open(f"hanging-{os.getpid()}", "w").close()
        time.sleep(600)

class Nan(LogisticRegression):
    def predict_proba(self, x):
        return np.full((len(x), 2), np.nan)
"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def table_file(tmp_path):
    mixed_table().to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


@pytest.fixture
def plugins(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGINS)
    return tmp_path / "mine.py"
