"""Learn a kernel by Adam, on the marginal likelihood of small batches of rows.

After the first steps a batch is a few rows' nearest neighbours, as in Chen and others (arXiv
2111.10461). Random rows lie too far apart to show what close rows share.
"""

from dataclasses import dataclass

import numpy as np

from foldboard.models.kernels.kernel import Kernel, distances, matern, same_group

Parameters = dict[str, np.ndarray]

# One term starts broad and strong, the other narrow and weak. All of these are logarithms.
START_SCALES = np.array([[-1.0], [0.5]])  # relative to one over the rows' spread
START_VARIANCES = np.array([-0.5, -1.5, -1.5, -1.5])  # the two terms, the groups and the noise
WIDEST_MIXED = 200  # inputs

# A log scale is the sum of its term's, its family's and its own part. Normal priors with these
# precisions keep few rows from settling many numbers; the bins of one column are a family.
PRECISIONS = {"term": 0.3, "family": 3, "input": 10, "mixing": 30, "variances": 0}
RATES = {"term": 0.15, "family": 0.3, "input": 0.21, "mixing": 0.09, "variances": 0.3}
BETA_1, BETA_2 = 0.7, 0.9  # Adam's; there are few steps
EPSILON = 0.3  # in log likelihood: a weaker gradient takes a shorter step
RANDOM_STEPS = 0.25  # the share of the steps before neighbours can be told
NEIGHBOURHOODS = 4  # in a batch
LARGEST_BATCH = 0.9  # of the rows, so that members and seeds differ on a tiny table too
# A batch counts for (rows / its rows) to this power: its rows say less than all would, but a
# weight that is fully in proportion would let one batch's noise overrule the priors.
BATCH_WEIGHT_POWER = 0.3


@dataclass(frozen=True)
class Sample:
    """Training rows, centred."""

    values: np.ndarray  # [rows, inputs], float32
    targets: np.ndarray  # [rows, outputs], float32, with a variance of about 1
    groups: np.ndarray | None  # [rows]

    def __getitem__(self, rows: np.ndarray) -> Sample:
        groups = None if self.groups is None else self.groups[rows]
        return Sample(self.values[rows], self.targets[rows], groups)


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    prior: float  # multiplies the priors' precisions
    least_noise: float  # a variance


def learn_kernel(
    sample: Sample, families: np.ndarray, schedule: Schedule, rng: np.random.Generator
) -> Kernel:
    """`families` is [inputs], counted from 0."""
    space = _Space(sample, families)
    parameters, steps = space.start(), schedule.steps
    means = {name: np.zeros_like(value) for name, value in parameters.items()}
    squares = dict(means)
    for step in range(1, steps + 1):
        kernel = space.kernel(parameters)
        rows = space.batch(kernel, schedule.batch, rng, local=step > RANDOM_STEPS * steps)
        weight = (len(sample.values) / len(rows)) ** BATCH_WEIGHT_POWER
        cooling = min(1, 2 * (1 - (step - 1) / steps))
        for name, slope in space.shared_out(likelihood_slopes(kernel, sample[rows])).items():
            slope = weight * slope - schedule.prior * PRECISIONS[name] * parameters[name]
            means[name] = BETA_1 * means[name] + (1 - BETA_1) * slope
            squares[name] = BETA_2 * squares[name] + (1 - BETA_2) * slope**2
            size = np.sqrt(squares[name] / (1 - BETA_2**step)) + EPSILON * space.dampings[name]
            parameters[name] += (
                cooling * space.rates[name] * means[name] / (1 - BETA_1**step) / size
            )
        parameters["variances"][-1] = max(parameters["variances"][-1], np.log(schedule.least_noise))
    return space.kernel(parameters)


@dataclass(frozen=True)
class Slopes:
    """Of the log marginal likelihood, an output on average."""

    log_scales: np.ndarray  # [terms, inputs]
    mixing: np.ndarray  # as the kernel's
    log_variances: np.ndarray  # the terms', the groups' and the noise's


def likelihood_slopes(kernel: Kernel, batch: Sample) -> Slopes:
    """Equation 5.9 of Rasmussen and Williams (2006), without a matrix for each parameter."""
    from scipy.linalg.lapack import spotri

    values = batch.values - batch.values.mean(axis=0)  # near rows then keep their digits
    points = kernel.place(values)
    distance = distances(points, points)
    correlations = matern(distance)
    factor = kernel.factorise(np.tensordot(kernel.variances, correlations, axes=1), batch.groups)
    lower, _ = spotri(factor, lower=True, overwrite_c=True)
    inverse = lower + lower.T
    np.fill_diagonal(inverse, lower.diagonal())
    weights = inverse @ batch.targets
    by_covariance = (weights @ weights.T / weights.shape[1] - inverse) / 2

    pulls = by_covariance * correlations / (1 + distance)
    by_points = pulls @ points - pulls.sum(axis=2, keepdims=True) * points
    by_points *= 2 * kernel.variances[:, None, None]
    scaled, by_scaled, by_mixing = values * kernel.scales[:, None], by_points, kernel.mixing
    if kernel.mixing.size:
        by_scaled, by_mixing = by_points @ kernel.mixing.T, (scaled.mT @ by_points).sum(axis=0)
    in_groups = 0 if batch.groups is None else by_covariance[same_group(batch.groups)].sum()
    by_variances = [
        *(kernel.variances * np.tensordot(correlations, by_covariance)),
        kernel.group_variance * in_groups,
        kernel.noise_variance * np.trace(by_covariance),
    ]
    return Slopes((scaled * by_scaled).sum(axis=1), by_mixing, np.array(by_variances))


class _Space:
    """How the free parameters make a kernel for these rows."""

    def __init__(self, sample: Sample, families: np.ndarray) -> None:
        self._sample, self._families = sample, families
        self._squares = sample.values**2
        self._has_siblings = np.bincount(families)[families] > 1
        self._start_scales = START_SCALES - np.log(self._squares.mean(axis=0).sum() or 1) / 2
        self._mixed = len(families) if len(families) <= WIDEST_MIXED else 0
        self.rates = RATES | {"mixing": RATES["mixing"] / np.sqrt(len(families))}
        self.dampings = dict.fromkeys(RATES, 1.0) | {
            name: PRECISIONS[name] for name in ("input", "mixing")
        }

    def start(self) -> Parameters:
        terms = len(START_SCALES)
        return {
            "term": np.zeros((terms, 1)),
            "family": np.zeros((terms, self._families.max() + 1)),
            "input": np.zeros((terms, len(self._families))),
            "mixing": np.zeros((self._mixed, self._mixed)),
            "variances": START_VARIANCES.copy(),
        }

    def kernel(self, parameters: Parameters) -> Kernel:
        parts = parameters["term"] + parameters["family"][:, self._families] + parameters["input"]
        *terms, groups, noise = np.exp(parameters["variances"]).tolist()
        return Kernel(
            np.exp(self._start_scales + parts, dtype=np.float32),
            np.add(np.eye(self._mixed), parameters["mixing"], dtype=np.float32),
            np.array(terms, np.float32),
            0 if self._sample.groups is None else groups,
            noise,
        )

    def shared_out(self, slopes: Slopes) -> Parameters:
        """The slope in each free parameter."""
        return {
            "term": slopes.log_scales.sum(axis=1, keepdims=True),
            "family": np.array([np.bincount(self._families, term) for term in slopes.log_scales]),
            "input": slopes.log_scales * self._has_siblings,
            "mixing": slopes.mixing,
            "variances": slopes.log_variances,
        }

    def batch(
        self, kernel: Kernel, size: int, rng: np.random.Generator, *, local: bool
    ) -> np.ndarray:
        """Positions of up to `size` rows: random ones, or neighbours in the narrow term."""
        values = self._sample.values
        if not local or len(values) <= size:
            most = int(np.ceil(LARGEST_BATCH * len(values)))
            return rng.choice(len(values), min(size, most), replace=False)
        weights, count = kernel.scales[-1] ** 2, max(1, size // NEIGHBOURHOODS)
        anchors = values[rng.choice(len(values), NEIGHBOURHOODS)]
        farness = self._squares @ weights - 2 * (anchors * weights) @ values.T
        return np.unique(np.argpartition(farness, count, axis=1)[:, :count])
