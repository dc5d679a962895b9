"""Search on one half of the rows, confirm on the other, then place thresholds with all of them."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec
import numpy as np

from foldboard.features.discovery.candidates import Candidate, Sample
from foldboard.features.discovery.scan import Scanner
from foldboard.features.discovery.search import shortlist
from foldboard.features.discovery.simplify import simplest
from foldboard.features.discovery.thresholds import (
    WINDOW_ROWS,
    best_cut,
    confirms,
    place,
    spread,
    window,
)
from foldboard.features.discovery.ties import Tie, find_ties
from foldboard.features.folds import stratified_folds
from foldboard.features.matrix import Matrix
from foldboard.features.residuals import fit_halves
from foldboard.features.rules import Rule
from foldboard.features.targets import Targets

LEAST_VALUES = 20  # on fewer, every step between values looks like a jump
LEAST_ROWS = 400
LEAST_CLASS_ROWS = 10  # in each half
BOTH_WAYS_ROWS = 12_000  # below this, each half is searched in turn
MOST_COLUMNS = 1000
MOST_RULES = 12
LEAST_STRENGTH = 6  # z squared, for a jump to be put to the other half
COIN_VARIANCE = 0.25
# In spreads from a threshold: the rows that sharpen it, the rows that give its step's two means,
# and how far the next threshold must be.
SHARPENING_DISTANCE, STEP_DISTANCE, LEAST_SEPARATION = 0.05, 0.2, 0.15
SHARPENING_ROWS = 60  # on each side, counted in the sample


def find_rules(
    numbers: dict[str, np.ndarray],
    targets: Targets,
    sampled: np.ndarray,
    matrix: Matrix,
    outputs: int,
    seed: int,
) -> list[Rule]:
    """The rules on `numbers` at which one of the first `outputs` jumps.

    `matrix` has the tree form of the rows that `sampled` picks, and their groups.
    """
    position = {name: i for i, name in enumerate(matrix.names)}
    names = [
        name
        for name, values in numbers.items()
        if name in position and len(np.unique(values[sampled])) >= LEAST_VALUES
    ]
    if len(names) < 2 or len(sampled) < LEAST_ROWS:
        return []
    is_rate = targets.task.has_classes
    halves = stratified_folds(targets.task.strata(targets.labels[sampled]), 2, seed, matrix.groups)
    rules: list[Rule] = []
    for output, whole_target in enumerate(targets.values[:outputs]):
        target = whole_target[sampled]
        if not _has_enough(target, halves, is_rate):
            continue
        expected, gains = fit_halves(matrix.values, target, halves, is_rate=is_rate, seed=seed)
        gains = gains[:, [position[name] for name in names]]
        kept = np.sort(np.argsort(-gains[0], kind="stable")[:MOST_COLUMNS])
        x = np.array([numbers[names[i]][sampled] for i in kept], np.float64)
        sample = _as_sample(x, target, expected, is_rate)
        columns = {names[i]: numbers[names[i]] for i in kept}
        label = targets.classes[output] if targets.classes else None
        shown = whole_target if is_rate else targets.labels
        found = [_tie_rule(tie, columns, shown) for tie in find_ties(sample)]
        for candidate, thresholds in _search(sample, halves, gains[:, kept]).items():
            rule = _placed(candidate, thresholds, sample, columns, whole_target)
            found.append(_with_steps(rule, columns, sampled, shown))
        for rule in found:
            if rule.thresholds and all(len({*rule.columns} & {*r.columns}) < 2 for r in rules):
                rules.append(msgspec.structs.replace(rule, label=label))
    return rules[:MOST_RULES]


def _has_enough(target: np.ndarray, halves: np.ndarray, is_rate: bool) -> bool:
    """Whether each half has enough rows on both sides of the target's mean."""
    cells = 2 * halves + (target > (0.5 if is_rate else target.mean()))
    return bool(np.bincount(cells, minlength=4).min() >= LEAST_CLASS_ROWS)


def _as_sample(x: np.ndarray, target: np.ndarray, expected: np.ndarray, is_rate: bool) -> Sample:
    sample = Sample(x, target, expected, expected * (1 - expected))
    if is_rate:
        return sample
    # With errors as large as a coin's, the same tests and limits serve a number.
    scale = np.sqrt(COIN_VARIANCE / (np.var(target - expected) + 1e-12))
    variances = np.full(len(target), COIN_VARIANCE)
    return replace(sample, target=scale * target, expected=scale * expected, variances=variances)


def _search(sample: Sample, halves: np.ndarray, gains: np.ndarray) -> dict[Candidate, list[float]]:
    """The plainest confirmed candidates, with their rough thresholds; no two overlap."""
    found: dict[Candidate, list[float]] = {}

    def is_echo(candidate: Candidate) -> bool:
        return candidate not in found and any(map(candidate.overlaps, found))

    for half in (0, 1) if len(halves) < BOTH_WAYS_ROWS else (0,):
        searched, held_out = sample[halves == half], sample[halves != half]
        scanner = Scanner(searched)
        for candidate in shortlist(scanner, gains[half]):
            if is_echo(candidate):
                continue
            if confirmed := list(_confirmed(candidate, scanner, searched, held_out)):
                plainest, thresholds = simplest(candidate, confirmed, sample)
                if thresholds and not is_echo(plainest):
                    found.setdefault(plainest, []).extend(thresholds)
    return found


def _confirmed(
    candidate: Candidate, scanner: Scanner, searched: Sample, held_out: Sample
) -> Iterator[float]:
    """The thresholds that one half suggests and the other bears out."""
    for jump in scanner.jumps(candidate):
        if jump.strength > LEAST_STRENGTH:
            threshold = place(candidate.value(searched.x), searched, jump.threshold)
            if confirms(candidate.value(held_out.x), held_out, threshold):
                yield threshold


def _placed(
    candidate: Candidate,
    thresholds: list[float],
    sample: Sample,
    numbers: dict[str, np.ndarray],
    target: np.ndarray,
) -> Rule:
    """The rule with its weights as they are printed, and thresholds placed with all the rows."""
    columns = [list(numbers)[i] for i in candidate.columns]
    weights = [float(f"{weight:.5g}") for weight in candidate.weights]
    rule = Rule(candidate.operation, columns, weights)
    in_sample = rule.value(dict(zip(columns, sample.x[list(candidate.columns)], strict=True)))
    thresholds = sorted(place(in_sample, sample, rough) for rough in thresholds)
    if len(target) > len(in_sample):
        value, distance = rule.value(numbers), SHARPENING_DISTANCE * spread(in_sample)
        most = SHARPENING_ROWS * len(target) // len(in_sample)
        for i, threshold in enumerate(thresholds):
            near = window(value, threshold, distance, most)
            if cut := best_cut(value[near], target[near], np.ones(len(near))):
                thresholds[i] = cut.threshold
    return msgspec.structs.replace(rule, thresholds=thresholds)


def _with_steps(
    rule: Rule, numbers: dict[str, np.ndarray], sampled: np.ndarray, target: np.ndarray
) -> Rule:
    """The rule with its distinct thresholds, and the target's mean on both sides of each."""
    value = rule.value(numbers)
    width = spread(value[sampled])
    thresholds: list[float] = []
    steps = []
    for threshold in rule.thresholds:
        near = window(value, threshold, STEP_DISTANCE * width, WINDOW_ROWS)
        above = value[near] > threshold
        distinct = all(threshold > other + LEAST_SEPARATION * width for other in thresholds)
        if distinct and 0 < above.sum() < len(near):
            thresholds.append(threshold)
            steps.append([float(target[near][side].mean()) for side in (~above, above)])
    return msgspec.structs.replace(rule, thresholds=thresholds, steps=steps)


def _tie_rule(tie: Tie, numbers: dict[str, np.ndarray], target: np.ndarray) -> Rule:
    """The difference as a rule. Its steps are between the tied rows and all those on a side."""
    rule = Rule("sum", [list(numbers)[i] for i in tie.columns], [1.0, -1.0], tie.thresholds)
    signs = np.sign(rule.value(numbers))
    sides = [(-1, 0) if threshold < 0 else (0, 1) for threshold in tie.thresholds]
    steps = [[float(target[signs == sign].mean()) for sign in pair] for pair in sides]
    return msgspec.structs.replace(rule, steps=steps)
