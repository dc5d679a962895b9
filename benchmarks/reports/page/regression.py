"""Charts of a regression's errors. Each has a fixed number of points, whatever the rows."""

import numpy as np

from foldboard.benchmarks.reports.charts import Axis, Plot, Series
from foldboard.benchmarks.reports.wording import rounded

MOST_POINTS = 1500  # in a scatter plot; more would only blacken it
TAIL = 0.002  # of the rows may lie beyond each end of an axis, so that outliers do not set it
BINS = 10  # of predictions, for the residuals' quantiles
LEAST_BIN_ROWS = 30  # a 10% quantile of fewer rows is mostly noise


def residuals(name: str, actual: np.ndarray, predicted: np.ndarray) -> list[Plot]:
    """`actual` and `predicted` are [rows]. A residual is the first minus the second."""
    errors = actual - predicted
    drawn = np.random.default_rng(0).choice(len(actual), min(len(actual), MOST_POINTS), False)
    shown = "Outliers lie on the edge."
    if len(drawn) < len(actual):
        shown += f" A sample of {len(drawn):,} rows is drawn."
    across, error_axis = _axis("predicted", predicted), _axis("residual", errors)
    both = Axis.around("", [*_bulk(actual), *_bulk(predicted)])
    ends = [both.low, both.high]
    return [
        Plot(
            f"Actual against predicted, for {name}",
            f"On the dashed line, a prediction is exact. {shown}",
            Axis("predicted", both.low, both.high),
            Axis("actual", both.low, both.high),
            [
                Series("", predicted[drawn], actual[drawn], style="cloud"),
                Series("", ends, ends, style="guide"),
            ],
        ),
        Plot(
            f"Residuals of {name}",
            f"Actual minus predicted: above zero, the prediction was too low. {shown}",
            across,
            error_axis,
            [
                Series("", predicted[drawn], errors[drawn], style="cloud"),
                Series("", [across.low, across.high], [0, 0], style="guide"),
                *_quantile_lines(predicted, errors),
            ],
        ),
        _histogram(name, errors, error_axis),
    ]


def _bulk(values: np.ndarray) -> np.ndarray:
    return np.quantile(values, [TAIL, 1 - TAIL])


def _axis(label: str, values: np.ndarray) -> Axis:
    return Axis.around(label, _bulk(values))


def _quantile_lines(predicted: np.ndarray, errors: np.ndarray) -> list[Series]:
    """The residuals' median and spread, in bins of about equal size along the predictions."""
    count = np.clip(len(errors) // LEAST_BIN_ROWS, 1, BINS)
    bins = np.array_split(np.argsort(predicted), count)
    centres = [float(np.median(predicted[rows])) for rows in bins]
    low, median, high = np.array([np.quantile(errors[rows], [0.1, 0.5, 0.9]) for rows in bins]).T
    return [
        Series("median", centres, median, 1),
        Series("10% and 90% quantiles", centres, low, 4),
        Series("", centres, high, 4),
    ]


def _histogram(name: str, errors: np.ndarray, axis: Axis) -> Plot:
    outline = Series.histogram("", errors, axis, rows=len(errors))
    half, most, largest = (rounded(size, 3) for size in np.quantile(abs(errors), [0.5, 0.9, 1]))
    return Plot(
        f"How far {name} is off",
        f"Half of the rows are within {half}, and 90% within {most}. The worst is {largest} off.",
        axis,
        Axis("rows", 0, 1.1 * max(outline.y), whole=True),
        [outline],
    )
