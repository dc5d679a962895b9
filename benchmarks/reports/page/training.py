"""Charts of the nets' training."""

import numpy as np

from foldboard.benchmarks.records import BoardRow
from foldboard.benchmarks.reports.charts import Axis, Plot, Series


def learning_curves(rows: list[BoardRow]) -> list[Plot]:
    """The loss and the learning rate by epoch, of each row that kept them."""
    plots = []
    for row in rows:
        if not row.history or not row.history.loss:
            continue
        history = row.history
        epochs = Axis("epoch", 0, len(history.loss), whole=True)
        losses = [_by_epoch("training", history.loss, 0)]
        if history.held_out_loss:
            losses.append(_by_epoch("held-out training rows", history.held_out_loss, 1))
        loss = Axis.around("loss", [*history.loss, *history.held_out_loss], log=True)
        title = f"Learning curve of {row.name}"
        plots.append(Plot(title, "In the first fold.", epochs, loss, losses))
        rate = Axis.around("rate", [0, *history.rate])
        title = f"Learning rate of {row.name}"
        rates = [_by_epoch("", history.rate, 2)]
        plots.append(Plot(title, "Each epoch's mean.", epochs, rate, rates))
    return plots


def _by_epoch(name: str, values: list[float], colour: int) -> Series:
    epochs = np.arange(1, len(values) + 1)
    return Series(name, epochs, values, colour, "line" if len(values) > 1 else "dots")
