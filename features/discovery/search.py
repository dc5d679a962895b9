"""Scan sums, products and ratios for a jump in what a small tree model gets wrong.

Trees follow smooth effects and cuts along one column. Where a threshold runs across columns they
leave errors of one sign just below it, and of the other just above.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from foldboard.features.rules import Operation, combine

BINS = 256
WINDOWS = np.array([1, 2, 4, 8, 16])[:, None]  # in bins, on each side of a threshold
PAIR_COLUMNS = 24
TRIPLE_COLUMNS = 16
SHORTLIST = 20

_EDGES = np.arange(1, BINS)
_BELOW, _ABOVE = np.maximum(_EDGES - WINDOWS, 0), np.minimum(_EDGES + WINDOWS, BINS)


@dataclass(frozen=True)
class Candidate:
    operation: Operation
    columns: tuple[int, ...]
    weights: tuple[float, ...] = ()

    def value(self, x: np.ndarray) -> np.ndarray:
        return combine(self.operation, [x[i] for i in self.columns], self.weights)

    @property
    def fitted(self) -> bool:
        return any(abs(weight) != 1 for weight in self.weights)

    @property
    def complexity(self) -> float:
        """Over a narrow range many forms fit alike; a less plain one must fit this much better."""
        if self.fitted:
            return 1.4
        return {"sum": 1.0, "product": 1.1, "ratio": 1.25}[self.operation]


class Scanner:
    def __init__(self, x: np.ndarray, labels: np.ndarray, expected: np.ndarray) -> None:
        """x: [columns, rows], complete. `expected` is the tree model's out-of-fold probability."""
        self.x, self.labels = x, labels
        self.errors = labels - expected
        self.variances = expected * (1 - expected)
        low, self.centres, high = np.quantile(x[:, :20_000], [0.16, 0.5, 0.84], axis=1)
        self.scales = np.where(high > low, (high - low) / 2, x.std(axis=1) + 1e-30)
        self.scaled = np.clip((x - self.centres[:, None]) / self.scales[:, None], -1e6, 1e6).astype(
            np.float32
        )
        tame = np.clip(self.scaled, -4, 4)
        self.covariance = np.atleast_2d(np.cov(tame))
        ridge = self.covariance + 1e-3 * np.eye(len(x))
        self.slopes = np.linalg.solve(ridge, tame @ (labels - labels.mean()) / len(labels))
        # Rows that the trees are rightly sure of say nothing, and are most of an easy table.
        telling = (self.variances > 0.01) | (np.abs(self.errors) > 0.5)
        self._x, self._scaled = (np.ascontiguousarray(a[:, telling]) for a in (x, self.scaled))
        self._errors, self._variances = self.errors[telling], self.variances[telling]

    def jumps(self, candidate: Candidate) -> list[tuple[float, float]]:
        """(z squared, threshold) of the two strongest separate jumps."""
        columns = list(candidate.columns)
        if candidate.operation == "sum":
            weights = np.array(candidate.weights) * self.scales[columns]
            spread = np.sqrt(weights @ self.covariance[np.ix_(columns, columns)] @ weights) + 1e-30
            centre = np.array(candidate.weights) @ self.centres[columns]
            z = combine("sum", [self._scaled[i] for i in columns], (weights / spread).tolist())
        else:
            value = np.nan_to_num(candidate.value(self._x), nan=0, posinf=1e30, neginf=-1e30)
            low, centre, high = (
                np.quantile(value[:: 1 + len(value) // 1000], [0.1, 0.5, 0.9], method="nearest")
                if len(value)
                else (0, 0, 0)
            )
            spread = (high - low) / 2.5 + 1e-30
            z = np.clip((value - centre) / spread, -1e6, 1e6).astype(np.float32)
        # Squashing gives long tails wide bins, and keeps narrow ones where the rows are.
        bins = ((z / (3 + np.abs(z)) + 1) * (BINS / 2)).astype(np.intp)
        errors, variances = (
            np.concatenate([[0], np.cumsum(np.bincount(bins, w, BINS + 1))])
            for w in (self._errors, self._variances)
        )
        below, above = (
            variances[_EDGES] - variances[_BELOW] + 1,
            variances[_ABOVE] - variances[_EDGES] + 1,
        )
        gap = (errors[_ABOVE] - errors[_EDGES]) / above - (errors[_EDGES] - errors[_BELOW]) / below
        strength = (gap**2 / (1 / above + 1 / below)).max(axis=0)
        if candidate.operation == "ratio":  # at zero it is a cut on the numerator alone
            zero = int((1 - centre / (3 * spread + abs(centre))) * (BINS / 2)) - 1
            strength[max(0, zero - 2) : zero + 4] = 0
        found = []
        for _ in range(2):
            peak = int(strength.argmax())
            squashed = _EDGES[peak] / (BINS / 2) - 1
            found.append(
                (float(strength[peak]), float(centre + spread * 3 * squashed / (1 - abs(squashed))))
            )
            strength[max(0, peak - 18) : peak + 19] = 0
        return found

    def strength(self, candidate: Candidate) -> float:
        (first, _), (second, _) = self.jumps(candidate)
        return first + max(0, second - 10)

    def shortlist(self, importance: np.ndarray) -> list[Candidate]:
        """The best forms of the most promising sets of columns, strongest first."""
        scored: dict[tuple[int, ...], list[tuple[float, Candidate]]] = {}
        for candidate in self._candidates(importance):
            scored.setdefault(tuple(sorted(candidate.columns)), []).append(
                (self.strength(candidate), candidate)
            )
        promising = sorted(
            scored.values(), key=lambda forms: -max(strength for strength, _ in forms)
        )
        finalists = []
        for forms in _varied(promising):
            forms.sort(key=lambda form: -form[0])
            tuned = self._tuned(*next(form for form in forms if form[1].operation == "sum"))
            finalists += [*[form for form in forms if not form[1].fitted][:3], tuned]
        finalists.sort(key=lambda form: -(form[0] - 4 * len(form[1].columns)) / form[1].complexity)
        return list(dict.fromkeys(candidate for strength, candidate in finalists if strength > 10))

    def _candidates(self, importance: np.ndarray) -> Iterator[Candidate]:
        """Only the columns that the trees lean on are combined, so width costs little."""
        ranked = np.argsort(-importance, kind="stable").tolist()
        signs = np.sign(self.scaled)
        crossed = np.triu(np.abs((signs * self.errors.astype(np.float32)) @ signs.T), 1)
        # A product of two centred columns can matter while neither does alone.
        hidden = [divmod(int(i), len(signs)) for i in np.argsort(-crossed, axis=None)[:10]]
        pairs = [
            *combinations(sorted(ranked[:PAIR_COLUMNS]), 2),
            *((i, j) for i, j in hidden if i < j),
        ]
        for pair in dict.fromkeys(pairs):
            yield from (
                Candidate("product", pair),
                Candidate("ratio", pair),
                Candidate("ratio", pair[::-1]),
            )
            yield from self._sums(pair)
        for triple in combinations(sorted(ranked[:TRIPLE_COLUMNS]), 3):
            yield from self._sums(triple)

    def _sums(self, columns: tuple[int, ...]) -> Iterator[Candidate]:
        """In the columns' own units, in equal spreads, and along their linear effects."""
        scales = self.scales[list(columns)]
        unevenness = scales.max() / scales.min()
        for signs in product([1.0], *[[1.0, -1.0]] * (len(columns) - 1)):
            if unevenness < 12:
                yield Candidate("sum", columns, signs)
            if unevenness > (1.15 if len(columns) == 2 else 1.5):
                yield Candidate("sum", columns, tuple((scales[0] / scales * signs).tolist()))
        slopes = self.slopes[list(columns)] / scales
        if slopes.all():
            yield Candidate("sum", columns, tuple((slopes / slopes[0]).tolist()))

    def _tuned(self, strength: float, best: Candidate) -> tuple[float, Candidate]:
        for factor in (1.6, 1.25, 1.1, 1.04):
            for _ in range(3):
                strongest, trial = max(
                    ((self.strength(c), c) for c in nudged(best, factor)), key=lambda t: t[0]
                )
                if strongest <= strength:
                    break
                strength, best = strongest, trial
        return strength, best


def nudged(candidate: Candidate, factor: float) -> Iterator[Candidate]:
    """The sum with one weight larger or smaller; the first weight stays 1."""
    for i in range(len(candidate.weights)) if len(candidate.weights) > 2 else [1]:
        for change in (factor, 1 / factor):
            weights = np.array(candidate.weights)
            weights[i] *= change
            yield Candidate("sum", candidate.columns, tuple((weights / weights[0]).tolist()))


def _varied(ranked: list[list[tuple[float, Candidate]]]) -> list[list[tuple[float, Candidate]]]:
    """One strong rule echoes in every set that shares two of its columns; allow each a few."""
    chosen: list[list[tuple[float, Candidate]]] = []
    for forms in ranked:
        columns = set(forms[0][1].columns)
        echoes = sum(len(columns & set(other[0][1].columns)) > 1 for other in chosen)
        if echoes < (4 if len(columns) == 2 else 2):
            chosen.append(forms)
        if len(chosen) == SHORTLIST:
            break
    return chosen
