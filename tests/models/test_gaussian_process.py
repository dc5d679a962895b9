from dataclasses import replace

import numpy as np
import pytest
from matrices import TASKS, fitted, matrix, sample
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from foldboard.features.errors import InputError
from foldboard.features.folds import stratified_folds
from foldboard.features.task import Binary, Regression
from foldboard.models.adapters import gaussian_process
from foldboard.models.contract import TableSize
from foldboard.models.kernels.kernel import Kernel
from foldboard.models.kernels.learning import Sample, likelihood_slopes
from foldboard.models.kernels.patches import HELD_OUT_FOLDS, fit_posterior

NAME = "gaussian-process"
RNG = np.random.default_rng(0)
VALUES = RNG.normal(size=(90, 3)).astype(np.float32)
TARGETS = np.column_stack([np.sin(VALUES[:, 0]), VALUES[:, 1] * VALUES[:, 2]])
GROUPS = np.arange(90) // 3
KERNEL = Kernel(
    scales=np.float32([[0.3, 0.5, 0.2], [1.5, 0.4, 1]]),
    mixing=np.float32(np.eye(3) + RNG.normal(0, 0.2, (3, 3))),
    variances=np.float32([0.8, 0.3]),
    group_variance=0.2,
    noise_variance=0.1,
)


def plain_covariance(kernel):
    """By scikit-learn, whose Matérn kernel multiplies distances by the root of 3."""
    terms = [
        variance * Matern(np.sqrt(3), nu=1.5)(np.float64(VALUES) * scales @ kernel.mixing)
        for variance, scales in zip(kernel.variances, kernel.scales, strict=True)
    ]
    shared = kernel.group_variance * np.equal.outer(GROUPS, GROUPS)
    return sum(terms) + shared + kernel.noise_variance * np.eye(len(VALUES))


def test_slopes_equal_finite_differences_of_the_likelihood():
    def slope(name, direction):
        def likelihood(step):
            kernel = replace(KERNEL, **{name: np.float64(getattr(KERNEL, name)) + step * direction})
            return multivariate_normal(cov=plain_covariance(kernel)).logpdf(TARGETS.T).mean()

        return (likelihood(1e-4) - likelihood(-1e-4)) / 2e-4

    def each(name, *, logarithmic=True):
        value = np.float64(getattr(KERNEL, name))
        units = np.eye(value.size).reshape(value.size, *value.shape)
        return [slope(name, unit * (value if logarithmic else 1)) for unit in units]

    ours = likelihood_slopes(KERNEL, Sample(VALUES, TARGETS, GROUPS))
    variances = each("variances") + each("group_variance") + each("noise_variance")
    np.testing.assert_allclose(ours.log_scales.ravel(), each("scales"), atol=0.05)
    np.testing.assert_allclose(ours.mixing.ravel(), each("mixing", logarithmic=False), atol=0.05)
    np.testing.assert_allclose(ours.log_variances, variances, atol=0.05)


def test_the_mean_is_scikit_learns():
    kernel = replace(KERNEL, mixing=np.empty((0, 0)), group_variance=0)
    posterior, _ = fit_posterior(kernel, Sample(VALUES, TARGETS, None), 100, hold_out=False)
    broad, narrow = (Matern(np.sqrt(3) / scales, nu=1.5) for scales in kernel.scales)
    theirs = GaussianProcessRegressor(0.8 * broad + 0.3 * narrow, alpha=0.1, optimizer=None)
    expected = theirs.fit(VALUES, TARGETS).predict(VALUES + 0.5)
    np.testing.assert_allclose(posterior.mean(VALUES + 0.5), expected, atol=2e-3)


def test_held_out_means_equal_refits_without_whole_groups():
    rows = Sample(VALUES, TARGETS, GROUPS)
    _, held_out = fit_posterior(KERNEL, rows, 100, hold_out=True)
    folds = stratified_folds(np.zeros(90), HELD_OUT_FOLDS, 0, GROUPS)
    for fold in np.unique(folds):
        refit, _ = fit_posterior(KERNEL, rows[folds != fold], 100, hold_out=False)
        expected = refit.mean(VALUES[folds == fold])
        np.testing.assert_allclose(held_out[folds == fold], expected, atol=2e-3)


def smooth(rows, seed):
    values = np.random.default_rng(seed).normal(size=(rows, 5)).astype(np.float32)
    values[:, 4] = 0
    return values, np.sin(2 * values[:, 0] + values[:, 1]) * values[:, 1]


@pytest.mark.parametrize("settings", [{}, {"patch_rows": 300}], ids=["whole", "patches"])
def test_it_fits_a_smooth_surface_far_better_than_trees_and_saves_its_patches(settings):
    task, (values, labels), (later, truth) = Regression(), smooth(800, 0), smooth(500, 1)
    model = fitted(NAME, task, matrix(values, "dense"), labels, settings, trial=False)
    loaded = gaussian_process.Adapter(task, {}, seed=0)
    loaded.load(model.save())
    ours = loaded.predict(matrix(later, "dense"))
    trees = fitted("lightgbm", task, matrix(values), labels).predict(matrix(later))
    assert np.mean((ours[:, 0] - truth) ** 2) < np.mean((trees[:, 0] - truth) ** 2) / 4
    alone = [loaded.predict(matrix(row[None], "dense"))[0] for row in later[:30]]
    np.testing.assert_allclose(alone, ours[:30], atol=1e-9)


def test_what_only_a_group_shares_gives_no_confidence_about_new_groups():
    rng, groups = np.random.default_rng(0), np.arange(600) // 6
    values = np.float32(rng.normal(size=(100, 5))[groups] + rng.normal(0, 0.01, (600, 5)))
    rows = replace(matrix(values, "dense"), groups=groups)
    model = fitted(NAME, Binary(), rows, rng.integers(0, 2, 100)[groups])
    chances = model.predict(matrix(np.float32(rng.normal(size=(500, 5))), "dense"))
    assert np.abs(chances - 0.5).mean() < 0.15


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
@pytest.mark.parametrize("distinct", [1, 3])
def test_rows_that_all_repeat_give_their_mean(task, distinct):
    values, labels = sample(task)
    rows = matrix(values[np.arange(400) % distinct], "dense")
    predictions = fitted(NAME, task, rows, labels, {"patch_rows": 250}).predict(rows)
    np.testing.assert_allclose(
        predictions.mean(axis=0), task.as_outputs(labels).mean(axis=0), atol=0.15
    )


@pytest.mark.parametrize(
    "settings", [{"patch_rows": 2}, {"batch": 10**6}, {"prior": 0}, {"steps": 1.5}]
)
def test_a_setting_out_of_range_is_refused(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        gaussian_process.Adapter(Binary(), settings, seed=0).check_settings()


def test_it_joins_all_on_larger_tables_for_a_number_than_for_classes():
    assert gaussian_process.too_costly(TableSize(30_000, 10, 1))
    assert not gaussian_process.too_costly(TableSize(30_000, 10, 1, has_classes=False))
