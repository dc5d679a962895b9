"""The write-up's findings, and the competition's download."""

from pathlib import Path

import pytest
from helpers import load, read_json, run
from kagglehub import exceptions
from requests import Response

from foldboard import InputError
from foldboard.benchmarks.records import Difference
from foldboard.benchmarks.writeup import standin
from foldboard.benchmarks.writeup.claims import judge


def test_the_ladder_and_findings_share_their_jobs():
    options = ("--rows", 1500, "--folds", 2, "--out", "run")
    assert run(*options, "--models", "logistic", "--ablate").returncode == 0
    ablation = read_json("run/ablation.json")
    groups = [row["group"] for row in ablation["rows"]]
    assert groups == ["raw", "letters", "unique", "interactions", "noise"]
    assert ablation["ladder"][-1]["auc"] == read_json("run/leaderboard.json")["rows"][0]["auc"]

    done = run(*options, module="benchmarks.findings")
    assert done.returncode == 0, done.stdout + done.stderr
    findings = read_json("run/findings.json")["findings"]
    assert [finding["number"] for finding in findings[:8]] == list(range(1, 9))
    assert all(gap["delta"] is not None for each in findings for gap in each["comparisons"])
    report = Path("run/report.html").read_text()
    assert all(word in report for word in ("More epochs", "Ablation", "not Kaggle"))
    models = ("logistic", "xgboost", "lightgbm", "mlp", "two-branch")
    assert run(*options, "--models", *models).returncode == 0
    assert read_json("run/leaderboard.json")["jobs_trained"] == 0


def test_the_write_ups_features_are_not_used_when_one_of_their_columns_is_the_target():
    assert load(standin.generate(300), target="f_28").features == "auto"


@pytest.mark.parametrize(
    ("claim", "delta", "width", "verdict"),
    [
        ("gains", 3e-4, 1e-4, "holds"),
        ("gains", -3e-4, 1e-4, "does not hold"),
        ("gains", 3e-4, 4e-4, "inconclusive"),
        ("gains little", -3e-4, 3e-4, "holds"),
        ("gains little", 3e-4, 1e-4, "does not hold"),
        ("changes little", 2e-5, 5e-5, "holds"),
        ("changes little", -3e-4, 1e-4, "does not hold"),
        ("changes little", 0, 2e-4, "inconclusive"),
    ],
)
def test_findings_are_judged_against_the_margin(claim, delta, width, verdict):
    ends = {"ci_low": delta - width, "ci_high": delta + width}
    gap = Difference(delta=delta, **ends, detectable=width, verdict="unclear")
    assert judge(claim, gap) == verdict


def refusal(status):
    response = Response()
    response.status_code = status
    return exceptions.KaggleApiHTTPError("no", response=response)


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (exceptions.UnauthenticatedError(), "needs your credentials"),
        (refusal(403), "Accept the rules"),
        (ValueError("bad\ntoken"), "download failed.*bad token"),
        (exceptions.DataCorruptionError("checksum"), "download failed.*checksum"),
    ],
)
def test_kaggle_problems_say_what_to_do(monkeypatch, error, advice):
    def refuse(_):
        raise error

    monkeypatch.setattr("kagglehub.competition_download", refuse)
    with pytest.raises(InputError, match=advice):
        load("kaggle", target=None)
