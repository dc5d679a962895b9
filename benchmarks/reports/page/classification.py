"""Charts of predicted probabilities. Each has a fixed number of points, whatever the rows."""

from collections.abc import Iterable

import numpy as np

from foldboard.benchmarks.reports.charts import Axis, Confusion, Plot, Series

THRESHOLDS = 200  # steps from 0 to 1, finer than the plot can show
PLAIN_THRESHOLD = 0.5
CALIBRATION_BINS = 10  # of equal size, so that each dot is about as sure as the next
LEAST_BIN_ROWS = 30  # a rate from fewer rows is mostly noise
MOST_CLASSES = 20  # in the confusion matrix; the smallest beyond that are pooled
LEAST_RATE = 1e-4  # where the logarithmic ROC's axes end
# The shares of each class at which a ROC curve is read: closest where the errors are rare.
ROC_SHARES = np.concatenate([np.geomspace(1e-5, 0.05, 40), np.linspace(0.05, 1, 50)])
DIAGONAL = Series("", [0, 1], [0, 1], style="guide")


def of_two_classes(
    name: str, positive: np.ndarray, chances: np.ndarray, threshold: float | None
) -> list[Plot]:
    """`positive` and `chances` are [rows]; `threshold` is the row's own, if it has one."""
    sides = {"negative rows": chances[~positive], "positive rows": chances[positive]}
    return [
        _precision_and_recall(name, positive, chances, threshold),
        _calibration(name, chances, positive, "predicted probability", "share that is positive"),
        _histogram(f"Predictions of {name}, by class", "predicted probability", sides),
    ]


def of_many_classes(
    name: str, classes: list[str], labels: np.ndarray, chances: np.ndarray
) -> list[Plot | Confusion]:
    """`labels` are class numbers, [rows]; `chances` is [rows, classes]."""
    likeliest, confidence = chances.argmax(axis=1), chances.max(axis=1)
    right = likeliest == labels
    sides = {"right": confidence[right], "wrong": confidence[~right]}
    measure = "probability of the likeliest class"
    return [
        _confusion(name, classes, labels, likeliest),
        _calibration(name, confidence, right, measure, "share that is right"),
        _histogram(f"Confidence of {name}", measure, sides),
    ]


def roc(positive: np.ndarray, rows: Iterable[tuple[str, np.ndarray]]) -> list[Plot]:
    """The ROC curves of (name, predictions), whole and near the corner."""
    whole, corner = [], []
    for colour, (name, chances) in enumerate(rows):
        negatives, positives = np.sort(chances[~positive]), np.sort(chances[positive])
        highest_negatives = negatives[((1 - ROC_SHARES) * (len(negatives) - 1)).astype(int)]
        lowest_positives = positives[(ROC_SHARES * (len(positives) - 1)).astype(int)]
        thresholds = np.unique([*highest_negatives, *lowest_positives, -np.inf, np.inf])
        false_positives = 1 - np.searchsorted(negatives, thresholds) / len(negatives)
        false_negatives = np.searchsorted(positives, thresholds) / len(positives)
        whole.append(Series(name, false_positives, 1 - false_negatives, colour))
        corner.append(Series(name, false_positives, false_negatives, colour))
    return [
        Plot(
            "ROC curves",
            "Out-of-fold predictions, all folds together.",
            Axis("false positive rate", 0, 1),
            Axis("true positive rate", 0, 1),
            [DIAGONAL, *whole],
        ),
        Plot(
            "ROC near the corner",
            "Both error rates on log scales. Lower is better.",
            _rate_axis("false positive rate", int((~positive).sum())),
            _rate_axis("false negative rate", int(positive.sum())),
            corner,
        ),
    ]


def _rate_axis(label: str, rows: int) -> Axis:
    return Axis(label, max(LEAST_RATE, 1 / (rows + 1)), 1, log=True)


def _precision_and_recall(
    name: str, positive: np.ndarray, chances: np.ndarray, threshold: float | None
) -> Plot:
    marked = PLAIN_THRESHOLD if threshold is None else threshold
    # Where positives are rare, no prediction comes near 1.
    axis = Axis("threshold", 0, min(1, 1.05 * max(chances.max(), marked)) or 1)
    thresholds = np.union1d(np.linspace(0, axis.high, THRESHOLDS + 1), [marked])
    flagged = len(chances) - np.searchsorted(np.sort(chances), thresholds, "right")
    found = positive.sum() - np.searchsorted(np.sort(chances[positive]), thresholds, "right")
    precision = found / np.where(flagged, flagged, np.nan)
    recall = found / positive.sum()

    at = np.searchsorted(thresholds, marked)
    outcome = "no row is called positive"
    if flagged[at]:
        outcome = f"precision is {precision[at]:.1%} and recall {recall[at]:.1%}"
    where = f"{marked:.3g}" if threshold is None else f"its threshold of {marked:.3g}"
    series = [
        Series("", [marked, marked], [0, 1], style="guide"),
        Series("precision", thresholds, precision, 0),
        Series("recall", thresholds, recall, 1),
    ]
    title = f"Precision and recall of {name}, by threshold"
    return Plot(title, f"Above {where} (dashed), {outcome}.", axis, Axis("share", 0, 1), series)


def _calibration(
    name: str, chances: np.ndarray, happened: np.ndarray, x_label: str, y_label: str
) -> Plot:
    count = np.clip(len(chances) // LEAST_BIN_ROWS, 1, CALIBRATION_BINS)
    edges = np.quantile(chances, np.arange(1, count) / count)
    bins = np.searchsorted(edges, chances)  # equal predictions share a bin
    sizes = np.bincount(bins)
    predicted, observed = (
        np.bincount(bins, values)[sizes > 0] / sizes[sizes > 0] for values in (chances, happened)
    )
    span = Axis.around("", [*predicted, *observed])
    low, high = max(span.low, 0), min(span.high, 1)
    return Plot(
        f"Calibration of {name}",
        "Rows in bins of about equal size. On the dashed line, a probability means what it says.",
        Axis(x_label, low, high),
        Axis(y_label, low, high),
        [DIAGONAL, Series("", predicted, observed, 0, "joined dots")],
    )


def _histogram(title: str, label: str, sides: dict[str, np.ndarray]) -> Plot:
    axis, rows = Axis(label, 0, 1), sum(map(len, sides.values()))
    series = [
        Series.histogram(side, chances, axis, rows=rows, colour=colour)
        for colour, (side, chances) in enumerate(sides.items())
    ]
    tallest = max(max(outline.y) for outline in series)
    counts = Axis("rows", 0.7, 1.5 * tallest, log=True)  # so that a bin of one row shows
    return Plot(title, "Counts on a log scale.", axis, counts, series)


def _confusion(
    name: str, classes: list[str], labels: np.ndarray, predicted: np.ndarray
) -> Confusion:
    if len(classes) > MOST_CLASSES:
        sizes = np.bincount(labels, minlength=len(classes))
        kept = np.sort(np.argsort(-sizes, kind="stable")[: MOST_CLASSES - 1])
        place = np.full(len(classes), len(kept))
        place[kept] = np.arange(len(kept))
        labels, predicted = place[labels], place[predicted]
        classes = [*(classes[i] for i in kept), f"{len(classes) - len(kept)} others"]
    count = len(classes)
    counts = np.bincount(labels * count + predicted, minlength=count**2).reshape(count, count)
    caption = (
        "Rows by their true class (down) and the likeliest class (across). "
        "The shade is the share of the true class."
    )
    return Confusion(f"Confusion matrix of {name}", caption, classes, counts)
