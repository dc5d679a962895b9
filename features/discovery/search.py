"""Choose the sums, products and ratios to scan, and shortlist the strongest."""

from collections.abc import Iterator
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from foldboard.features.discovery.candidates import Candidate
from foldboard.features.discovery.scan import CHANCE_STRENGTH, Scanner

PAIR_COLUMNS = 24  # only the columns that the trees lean on are combined, so width costs little
TRIPLE_COLUMNS = 16
HIDDEN_PAIRS = 10
SHORTLIST = 20  # sets of columns
PLAIN_FORMS = 3  # of each shortlisted set, beside its tuned sum
MOST_OVERLAPS = {2: 4, 3: 2}  # with stronger sets on the shortlist, by a set's size
COLUMN_PENALTY = 4  # in z squared, for each column of a candidate
# Columns whose spreads differ by less are added in their own units...
SAME_UNITS = 12
# ...and those that differ by more than this, by the number of columns, in equal spreads as well.
UNEQUAL_SPREADS = {2: 1.15, 3: 1.5}
TUNING_FACTORS = (1.6, 1.25, 1.1, 1.04)
TUNING_STEPS = 3  # with each factor


class Scanned(NamedTuple):
    strength: float
    candidate: Candidate

    @property
    def merit(self) -> float:
        """The strength, less the price of its columns and of its form."""
        penalty = COLUMN_PENALTY * len(self.candidate.columns)
        return (self.strength - penalty) / self.candidate.complexity


def shortlist(scanner: Scanner, importance: np.ndarray) -> list[Candidate]:
    """The best forms of the most promising sets of columns, best first."""
    by_columns: dict[frozenset[int], list[Scanned]] = {}
    for candidate in _candidates(scanner, importance):
        scanned = Scanned(scanner.strength(candidate), candidate)
        by_columns.setdefault(frozenset(candidate.columns), []).append(scanned)
    ranked = [sorted(forms, key=lambda form: -form.strength) for forms in by_columns.values()]
    ranked.sort(key=lambda forms: -forms[0].strength)

    finalists = []
    for forms in _varied(ranked):
        finalists += [form for form in forms if not form.candidate.is_fitted][:PLAIN_FORMS]
        best_sum = next(form for form in forms if form.candidate.operation == "sum")
        finalists.append(_tuned(scanner, best_sum))
    finalists.sort(key=lambda form: -form.merit)
    strong = (form.candidate for form in finalists if form.strength > CHANCE_STRENGTH)
    return list(dict.fromkeys(strong))


def _candidates(scanner: Scanner, importance: np.ndarray) -> Iterator[Candidate]:
    ranked = np.argsort(-importance, kind="stable").tolist()
    pairs = [*combinations(sorted(ranked[:PAIR_COLUMNS]), 2), *_hidden_pairs(scanner)]
    for pair in dict.fromkeys(pairs):
        yield Candidate("product", pair)
        yield Candidate("ratio", pair)
        yield Candidate("ratio", pair[::-1])
        yield from _sums(scanner, pair)
    for triple in combinations(sorted(ranked[:TRIPLE_COLUMNS]), 3):
        yield from _sums(scanner, triple)


def _hidden_pairs(scanner: Scanner) -> list[tuple[int, int]]:
    """The pairs whose signs best explain the errors: a product can matter while neither does."""
    signs = np.sign(scanner.scaled)
    explained = np.triu(np.abs((signs * scanner.errors.astype(np.float32)) @ signs.T), 1)
    best = np.argsort(-explained, axis=None)[:HIDDEN_PAIRS]
    pairs = (divmod(int(i), len(signs)) for i in best)
    return [(first, second) for first, second in pairs if first < second]


def _sums(scanner: Scanner, columns: tuple[int, ...]) -> Iterator[Candidate]:
    """Sums in the columns' own units, in equal spreads, and along their linear effects."""
    scales = scanner.scales[list(columns)]
    unevenness = scales.max() / scales.min()
    for others in product([1.0, -1.0], repeat=len(columns) - 1):
        signs = (1.0, *others)
        if unevenness < SAME_UNITS:
            yield Candidate("sum", columns, signs)
        if unevenness > UNEQUAL_SPREADS[len(columns)]:
            yield Candidate.weighted_sum(columns, scales[0] / scales * signs)
    slopes = scanner.slopes[list(columns)] / scales
    if slopes.all():
        yield Candidate.weighted_sum(columns, slopes)


def _varied(ranked: list[list[Scanned]]) -> list[list[Scanned]]:
    """The first sets of columns, without letting one strong rule fill the list with its echoes."""
    chosen: list[list[Scanned]] = []
    for forms in ranked:
        candidate = forms[0].candidate
        overlaps = sum(candidate.overlaps(other[0].candidate) for other in chosen)
        if overlaps < MOST_OVERLAPS[len(candidate.columns)]:
            chosen.append(forms)
        if len(chosen) == SHORTLIST:
            break
    return chosen


def _tuned(scanner: Scanner, best: Scanned) -> Scanned:
    """The sum after hill climbing on its weights, in ever smaller steps."""
    for factor in TUNING_FACTORS:
        for _ in range(TUNING_STEPS):
            trials = (Scanned(scanner.strength(c), c) for c in best.candidate.neighbours(factor))
            trial = max(trials, key=lambda form: form.strength)
            if trial.strength <= best.strength:
                break
            best = trial
    return best
