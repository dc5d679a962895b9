"""Measure the verdicts' false alarms, coverage and power; writes results/verdicts.json."""

import argparse
from dataclasses import dataclass
from itertools import combinations

import msgspec
import numpy as np

from foldboard.benchmarks.records import Difference
from foldboard.benchmarks.reports.sheet import Sheet
from foldboard.benchmarks.scoring.metrics import metric_for
from foldboard.benchmarks.scoring.scorer import Score, Scorer
from foldboard.benchmarks.studies.equal_models import Family, linear, nets, simulate, trees
from foldboard.benchmarks.studies.measure import keep, kept
from foldboard.features.folds import stratified_folds
from foldboard.features.task import Binary

SIZES = (1_000, 4_000, 30_000)
SEED = 2027  # the test was designed on other seeds
MOST_FALSE_ALARMS, LEAST_COVERAGE, LEAST_POWER = 0.05, 0.93, 0.75


@dataclass(frozen=True)
class Case:
    title: str
    family: Family
    folds: int
    bonus_slopes: tuple[float, ...]  # by size; a pilot set them for a gap of about four deviations
    grouped: bool = False
    tables: int = 400


CASES = (
    Case("linear, each lacks a column", linear, 5, (0.91, 0.555, 0.293)),
    Case("linear, each lacks a column", linear, 3, (0.92, 0.555, 0.293)),
    Case("linear, grouped rows", linear, 5, (1.21, 0.66, 0.372), grouped=True),
    Case("LightGBM, each lacks a column", trees, 3, (1.29, 0.735, 0.447), tables=200),
    Case("nets, by seed", nets, 5, (0.85, 0.49, 0.327)),
    Case("nets, by seed", nets, 3, (0.93, 0.51, 0.346)),
)


class Figures(msgspec.Struct, kw_only=True):
    """One case at one size. The rates are shares of its independent tables."""

    models: str
    folds: int
    rows: int
    tables: int
    false_alarms: float  # a board of eight equal rows calls some row worse than another
    equal_covered: float  # by the interval of two equal models, compared alone
    gap_covered: float  # by the interval of the weaker model and another, compared alone
    board_covered: float  # by the intervals on the board of equal rows
    gap: float  # the weaker model's mean loss of AUC
    gap_deviations: float  # in standard deviations of that loss over the tables
    found: float  # it is called worse than the best, on a board with seven equal rows
    found_against_each: float  # it is called worse than a given one of the seven


class Study(msgspec.Struct):
    seed: int
    figures: list[Figures]


@dataclass(frozen=True)
class Trial:
    """What one table showed."""

    equal_board: list[Difference]
    equal_alone: list[Difference]
    weaker_alone: list[Difference]
    weaker_on_board: list[Difference]  # against the best of the equal rows first


def train_and_score(
    case: Case, rows: int, bonus_slope: float, rng: np.random.Generator
) -> tuple[Scorer, list[Score]]:
    """Cross-validate the case's nine models on a new table."""
    table = simulate(rows, bonus_slope, case.grouped, rng)
    folds = stratified_folds(table.labels, case.folds, int(rng.integers(2**31)), table.groups)
    scorer = Scorer(Binary(), metric_for(Binary()), table.labels, folds, table.groups)
    margins = np.empty((table.columns.shape[1], rows, 1))
    for fold, scored in enumerate(scorer.fold_rows):
        training = folds != fold
        margins[:, scored, 0] = case.family(
            table.columns[training], table.labels[training], table.columns[scored], rng
        )
    return scorer, [scorer.score(Binary().inverse_link(model)) for model in margins]


def compare(scorer: Scorer, scores: list[Score]) -> Trial:
    """Put the equal models on one board, and seven of them with the weaker one on another."""
    *equal, weaker = scores
    seven = sorted(equal[:-1], key=lambda score: -score.value)
    with_weaker = scorer.board([*seven, weaker])
    return Trial(
        equal_board=list(scorer.board(equal).values()),
        equal_alone=[scorer.differences([pair])[0] for pair in combinations(equal, 2)],
        weaker_alone=[scorer.differences([(weaker, other)])[0] for other in seven],
        weaker_on_board=[with_weaker[len(seven), place] for place in range(len(seven))],
    )


def measure(case: Case, rows: int, rng: np.random.Generator) -> Figures:
    """The case's rates at one size. The true gap is the mean over its tables."""
    bonus_slope = case.bonus_slopes[SIZES.index(rows)]
    trials = [compare(*train_and_score(case, rows, bonus_slope, rng)) for _ in range(case.tables)]
    weaker_gaps = [gap for trial in trials for gap in trial.weaker_alone]
    deltas = np.array([gap.delta for gap in weaker_gaps])
    alarms = [[gap.verdict in ("better", "worse") for gap in t.equal_board] for t in trials]
    found = np.array([[gap.verdict == "worse" for gap in t.weaker_on_board] for t in trials])
    return Figures(
        models=case.title,
        folds=case.folds,
        rows=rows,
        tables=case.tables,
        false_alarms=float(np.any(alarms, axis=1).mean()),
        equal_covered=_coverage([gap for trial in trials for gap in trial.equal_alone], 0),
        gap_covered=_coverage(weaker_gaps, deltas.mean()),
        board_covered=_coverage([gap for trial in trials for gap in trial.equal_board], 0),
        gap=float(-deltas.mean()),
        gap_deviations=float(-deltas.mean() / deltas.std()),
        found=float(found[:, 0].mean()),
        found_against_each=float(found.mean()),
    )


def _coverage(gaps: list[Difference], truth: float) -> float:
    return float(np.mean([gap.ci_low <= truth <= gap.ci_high for gap in gaps]))


def sheet() -> Sheet:
    """The saved study as a table for the docs, with each miss marked."""

    def rate(value: float, met: bool) -> str:
        return f"{value:.1%}" + ("" if met else " (missed)")

    study = kept("verdicts", Study)
    rows = []
    for case in study.figures:
        covered = min(case.equal_covered, case.gap_covered)
        rows.append(
            [
                case.models,
                str(case.folds),
                f"{case.rows:,}",
                str(case.tables),
                rate(case.false_alarms, case.false_alarms <= MOST_FALSE_ALARMS),
                rate(covered, covered >= LEAST_COVERAGE),
                f"{case.gap:.4f} ({case.gap_deviations:.1f})",
                rate(case.found, case.found >= LEAST_POWER),
                f"{case.found_against_each:.1%}",
            ]
        )
    header = ["models", "folds", "rows", "tables", "false alarms", "covers", "gap (deviations)"]
    notes = [
        "False alarms: boards of eight equal rows with any row called worse than another; the aim "
        f"is at most {MOST_FALSE_ALARMS:.0%}.",
        "Covers: the interval of a pair compared alone, for equal pairs or for the gap, whichever "
        f"is lower; the aim is {LEAST_COVERAGE:.0%}. The intervals on a board are wider, and cover "
        f"{min(case.board_covered for case in study.figures):.1%} or more.",
        "Found: a weaker model beside seven equal ones is called worse than the best; the aim is "
        f"{LEAST_POWER:.0%}. Against each: it is called worse than a given one of the seven.",
    ]
    title = "Verdicts on AUC, with trained models on independent simulated tables"
    return Sheet(title, [*header, "found", "against each"], "lrrrrrrrr", rows, notes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=SEED)
    seed = parser.parse_args().seed
    study = Study(seed, [])
    for number, case in enumerate(CASES):
        for rows in SIZES:
            study.figures.append(measure(case, rows, np.random.default_rng([seed, number, rows])))
            print(study.figures[-1], flush=True)
    keep("verdicts", study)


if __name__ == "__main__":
    main()
