"""The write-up's eight findings, each as comparisons with a computed verdict."""

from dataclasses import dataclass, replace
from typing import Literal

from msgspec.structs import asdict

from foldboard.benchmarks.analysis.entries import Entry, parse_models
from foldboard.benchmarks.analysis.experiment import Experiment, Row
from foldboard.benchmarks.analysis.leaderboard import best_first, blends
from foldboard.benchmarks.records import (
    Difference,
    Evidence,
    Finding,
    Findings,
    FindingVerdict,
    Heading,
)
from foldboard.benchmarks.writeup.preset import WRITEUP
from foldboard.features.errors import InputError

MARGIN = 0.0001  # AUC; about the distance from 1st to 9th place
BEST_SINGLE = "the best single model"
SINGLES = ("logistic", "xgboost", "lightgbm", "mlp", "two-branch", "mlp+pseudo")
ABLATED = ("letters", "unique", "interactions")

Effect = Literal["gains", "gains little", "changes little"]
RANGES: dict[Effect, tuple[float, float]] = {
    "gains": (0, 1),
    "gains little": (-1, MARGIN),
    "changes little": (-MARGIN, MARGIN),
}
GRAVEST_FIRST: tuple[FindingVerdict, ...] = ("does not hold", "inconclusive", "holds")


@dataclass(frozen=True)
class Claim:
    number: int | None  # None: measured beside the write-up's own
    text: str
    effect: Effect  # of the first of each pair, against the second
    pairs: list[tuple[str, str]]


CLAIMS = [
    Claim(
        1,
        "Neural nets beat XGBoost and LightGBM",
        "gains",
        [(net, tree) for net in ("mlp", "two-branch") for tree in ("xgboost", "lightgbm")],
    ),
    Claim(
        2,
        "The letters of f_27 and their distinct count help",
        "gains",
        [("mlp", "mlp without letters"), ("mlp", "mlp without unique")],
    ),
    Claim(3, "The three interaction features help", "gains", [("mlp", "mlp without interactions")]),
    Claim(
        4,
        "A deeper or larger net does not help",
        "gains little",
        [("mlp, double width", "mlp"), ("mlp, two more layers", "mlp")],
    ),
    Claim(5, "More epochs do not help", "gains little", [("mlp, double epochs", "mlp")]),
    Claim(6, "Pseudo-labels have little effect", "changes little", [("mlp+pseudo", "mlp")]),
    Claim(
        7,
        "An ensemble scores about the same as the best single model",
        "changes little",
        [("ensemble", BEST_SINGLE)],
    ),
    Claim(
        8,
        "The two-branch net is better than a plain MLP",
        "gains",
        [("two-branch, same budget", "mlp, same budget")],
    ),
    Claim(
        None,
        "The branches help LightGBM as interaction constraints",
        "gains",
        [("lightgbm with branches", "lightgbm")],
    ),
    Claim(None, "Averaging seeds helps", "gains", [("mlp, three times the seeds", "mlp")]),
]


def judge(effect: Effect, gap: Difference) -> FindingVerdict:
    """A claim holds only if its range contains the gap's whole interval."""
    least, most = RANGES[effect]
    if least < gap.ci_low and gap.ci_high < most:
        return "holds"
    return "does not hold" if gap.ci_high <= least or gap.ci_low >= most else "inconclusive"


def check_findings(experiment: Experiment, heading: Heading) -> Findings:
    if (heading.task, heading.metric) != ("binary", "auc"):
        raise InputError("The write-up's findings are about the AUC of a target with two labels.")
    entries = _entries(experiment)
    rows = {row.name: row for row in experiment.evaluate(entries)}
    singles = [rows[name] for name in SINGLES]
    rows |= {row.name: row for row in blends(experiment, singles)}
    rows[BEST_SINGLE] = best_first(singles, experiment.scorer)[0]
    findings = [_finding(experiment, claim, rows) for claim in CLAIMS]
    return Findings(**asdict(heading), margin=MARGIN, findings=findings)


def _entries(experiment: Experiment) -> list[Entry]:
    published = experiment.preset is WRITEUP
    budget = "epochs=150, batch=2048, cycles=1" if published else "epochs=8"
    models = {name: name for name in SINGLES} | {
        "mlp, double width": "mlp(width=2)",
        "mlp, two more layers": "mlp(depth=2)",
        "mlp, double epochs": "mlp(longer=2)",
        "mlp, same budget": "mlp" if published else f"mlp({budget})",
        "two-branch, same budget": f"two-branch({budget})",
        "lightgbm with branches": "lightgbm(branches=True)",
    }
    [mlp] = parse_models("mlp")
    ablated = ABLATED if experiment.plan.features.definition.hand_made else ()
    return [
        *parse_models(models),
        replace(mlp, name="mlp, three times the seeds", seeds=3 * experiment.seeds),
        *(replace(mlp, name=f"mlp without {g}", without=(g,)) for g in ablated),
    ]


def _finding(experiment: Experiment, claim: Claim, rows: dict[str, Row]) -> Finding:
    absent = Row("", "skipped", "this run has no such features or models")
    pairs = {(a, b): (rows.get(a, absent), rows.get(b, absent)) for a, b in claim.pairs}
    # The best single model was picked after looking, which is a comparison with each.
    among = len(SINGLES) if BEST_SINGLE in claim.pairs[0] else 0
    evidence = [
        _evidence(claim.effect, names, pairs[names], gap)
        for names, gap in experiment.compare(pairs, among=among).items()
    ]
    return Finding(
        number=claim.number,
        text=claim.text,
        claim=claim.effect,
        verdict=min((each.verdict for each in evidence), key=GRAVEST_FIRST.index),
        comparisons=evidence,
    )


def _evidence(
    effect: Effect, names: tuple[str, str], rows: tuple[Row, Row], gap: Difference | Row
) -> Evidence:
    first, second = names[0], rows[1].name or names[1]
    if isinstance(gap, Row):
        failed = gap.status == "failed"
        return Evidence(
            first=first, second=second, verdict="inconclusive", reason=gap.reason, failed=failed
        )
    assert rows[0].score and rows[1].score
    return Evidence(
        first=first,
        second=second,
        first_auc=rows[0].score.value,
        second_auc=rows[1].score.value,
        delta=gap.delta,
        ci_low=gap.ci_low,
        ci_high=gap.ci_high,
        detectable=gap.detectable,
        verdict=judge(effect, gap),
    )
