"""The write-up's eight findings, each as comparisons with a computed verdict."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from foldboard.benchmarks.analysis.experiment import Arm, Experiment, Row
from foldboard.benchmarks.analysis.leaderboard import ensembles
from foldboard.benchmarks.scoring.statistics import Difference
from foldboard.benchmarks.engine.specs import BUILT_IN, parse_models

MARGIN = 0.0001  # about the distance from 1st to 9th place
BEST_SINGLE = "the best single model"

Claim = Literal["gains", "gains little", "changes little"]
Verdict = Literal["holds", "does not hold", "inconclusive"]


@dataclass(frozen=True)
class Finding:
    number: int | None  # None: measured beside the write-up's own
    text: str
    claim: Claim  # about the first of each pair, against the second
    pairs: list[tuple[str, str]]


FINDINGS = [
    Finding(
        1,
        "Neural nets beat XGBoost and LightGBM",
        "gains",
        [(net, tree) for net in ("mlp", "two-branch") for tree in ("xgboost", "lightgbm")],
    ),
    Finding(
        2,
        "The letters of f_27 and their distinct count help",
        "gains",
        [("mlp", "mlp without letters"), ("mlp", "mlp without unique")],
    ),
    Finding(
        3, "The three interaction features help", "gains", [("mlp", "mlp without interactions")]
    ),
    Finding(
        4,
        "A deeper or larger net does not help",
        "gains little",
        [("mlp, double width", "mlp"), ("mlp, two more layers", "mlp")],
    ),
    Finding(5, "More epochs do not help", "gains little", [("mlp, double epochs", "mlp")]),
    Finding(6, "Pseudo-labels have little effect", "changes little", [("mlp+pseudo", "mlp")]),
    Finding(
        7,
        "An ensemble scores about the same as the best single model",
        "changes little",
        [("ensemble", BEST_SINGLE)],
    ),
    Finding(
        8,
        "The two-branch net is better than a plain MLP",
        "gains",
        [("two-branch, same budget", "mlp, same budget")],
    ),
    Finding(
        None,
        "The branches help LightGBM as interaction constraints",
        "gains",
        [("lightgbm with branches", "lightgbm")],
    ),
    Finding(None, "Averaging seeds helps", "gains", [("mlp, three times the seeds", "mlp")]),
]


def judge(claim: Claim, gap: Difference) -> Verdict:
    """A claim holds only if its range contains every gap that the data leave possible."""
    low, high = gap.delta - gap.detectable, gap.delta + gap.detectable
    least, most = {
        "gains": (0, 1),
        "gains little": (-1, MARGIN),
        "changes little": (-MARGIN, MARGIN),
    }[claim]
    if least < low and high < most:
        return "holds"
    return "does not hold" if high <= least or low >= most else "inconclusive"


def _arms(experiment: Experiment) -> dict[str, Arm]:
    published = experiment.options.preset == "writeup"
    budget = "epochs=150, batch=2048, cycles=1" if published else "epochs=8"
    models = {name: name for name in [*BUILT_IN, "mlp+pseudo"]} | {
        "mlp, double width": "mlp(width=2)",
        "mlp, two more layers": "mlp(depth=2)",
        "mlp, double epochs": "mlp(longer=2)",
        "mlp, same budget": "mlp" if published else f"mlp({budget})",
        "two-branch, same budget": f"two-branch({budget})",
        "lightgbm with branches": "lightgbm(branches=True)",
    }
    arms = {entrant.name: Arm(entrant) for entrant in parse_models(models)}
    mlp = arms["mlp"].entrant
    arms["mlp, three times the seeds"] = Arm(mlp, seeds=3 * experiment.options.seeds)
    if experiment.features.name == "writeup":
        arms |= {f"mlp without {g}": Arm(mlp, (g,)) for g in ("letters", "unique", "interactions")}
    return arms


def check_findings(experiment: Experiment) -> list[dict[str, Any]]:
    arms = _arms(experiment)
    rows = dict(zip(arms, experiment.evaluate(list(arms.values())), strict=True))
    singles = [rows[name] for name in [*BUILT_IN, "mlp+pseudo"]]
    rows |= {row.name: row for row in ensembles(experiment, singles)}
    rows[BEST_SINGLE] = max(singles, key=lambda row: row.auc)

    absent = Row("", "skipped", "this run has no such features or models")
    results = []
    for finding in FINDINGS:
        pairs = {(a, b): (rows.get(a, absent), rows.get(b, absent)) for a, b in finding.pairs}
        # The best single model was picked after looking, which counts as a look at each.
        among = len(singles) if BEST_SINGLE in finding.pairs[0] else 0
        compared = []
        for (first, second), gap in experiment.compare(pairs, among=among).items():
            record: dict[str, Any] = {
                "first": first,
                "second": rows[second].name if among else second,
            }
            if isinstance(gap, Row):
                record |= {
                    "verdict": "inconclusive",
                    "reason": gap.reason,
                    "failed": gap.status == "failed",
                }
            else:
                record |= {"first_auc": rows[first].auc, "second_auc": rows[second].auc}
                record |= asdict(gap) | {"verdict": judge(finding.claim, gap)}
            compared.append(record)
        verdicts = {comparison["verdict"] for comparison in compared}
        verdict = next(v for v in ("does not hold", "inconclusive", "holds") if v in verdicts)
        described = {"number": finding.number, "text": finding.text, "claim": finding.claim}
        results.append(described | {"verdict": verdict, "comparisons": compared})
    return results
