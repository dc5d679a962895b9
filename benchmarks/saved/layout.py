"""A submission's form: chosen from the sample and the metric, then filled in."""

import re

import numpy as np
import pandas as pd
from msgspec.structs import replace

from foldboard.benchmarks.data.target import Target
from foldboard.benchmarks.saved.manifest import ROW_NUMBER, Layout
from foldboard.benchmarks.scoring.decisions import Decision
from foldboard.benchmarks.scoring.metrics import Metric
from foldboard.features.errors import InputError
from foldboard.features.kinds import canonical


def choose_layout(
    target: Target,
    id_column: str | None,
    sample: pd.DataFrame | None,
    metric: Metric,
    labels: bool | None,
) -> Layout:
    """The sample decides where it shows a form, then the metric; `labels` overrides both."""
    layout = Layout(
        id_header=id_column or ROW_NUMBER,
        header=target.name,
        labels=metric.wants_labels and not target.pooled,
        top=metric.top,
    )
    if sample is not None:
        id_header = str(sample.columns[0])
        if id_column is None and id_header != ROW_NUMBER:
            raise InputError(f"No column holds the sample submission's {id_header!r}. Pass --id.")
        layout = _like_sample(replace(layout, id_header=id_header), target, sample.iloc[:, 1:])
    return with_labels(layout, target, labels)


def with_labels(layout: Layout, target: Target, labels: bool | None) -> Layout:
    """The layout with labels or with scores; as it is for None. `InputError` if it cannot be."""
    if labels and not target.task.has_classes:
        raise InputError(f"--labels needs classes, and {target.name!r} is a number.")
    if labels and target.pooled:
        raise InputError("--labels needs a target with two labels; this one has more.")
    layout = layout if labels is None else replace(layout, labels=labels)
    if target.positive_guessed and not (layout.labels or layout.class_headers):
        negative, positive = target.classes
        raise InputError(
            f"--submit needs --positive {positive!r} or {negative!r} to write probabilities: "
            "inverted ones would look just as good on the leaderboard."
        )
    return layout


def describe(layout: Layout, target: Target) -> str:
    if not target.task.has_classes:
        return "numbers"
    if layout.labels:
        return "labels" if layout.top == 1 else f"the {layout.top} likeliest labels of each row"
    if _class_headers(layout, target):
        return "a column of probabilities a class"
    return f"scores for {target.classes[1]!r}"


def fill(
    layout: Layout,
    target: Target,
    decision: Decision,
    ids: pd.Series | np.ndarray,
    predictions: np.ndarray,
    index: pd.Index | None = None,
) -> pd.DataFrame:
    """The submission for [rows, outputs] predictions."""
    if layout.labels:
        spelt = np.array(target.classes)[decision.classes(predictions, layout.top)]
        columns = {layout.header: spelt[:, 0] if layout.top == 1 else list(map(" ".join, spelt))}
    elif headers := _class_headers(layout, target):
        chances = (
            predictions if target.task.outputs > 1 else np.hstack([1 - predictions, predictions])
        )
        columns = {header: chances[:, number] for header, number in headers.items()}
    else:
        columns = {layout.header: predictions[:, 0]}
    id_values = ids.array if isinstance(ids, pd.Series) else ids
    id_header = layout.id_header + (" (id)" if layout.id_header in columns else "")
    return pd.DataFrame({id_header: id_values, **columns}, index=index, copy=False)


def as_csv(table: pd.DataFrame) -> bytes:
    return table.to_csv(index=False, lineterminator="\n").encode()


def _class_headers(layout: Layout, target: Target) -> dict[str, int]:
    if layout.class_headers or target.task.outputs == 1:
        return layout.class_headers
    return {label: number for number, label in enumerate(target.classes)}


def _like_sample(layout: Layout, target: Target, sample: pd.DataFrame) -> Layout:
    """`sample` is without its id."""
    if sample.shape[1] != 1:
        return replace(layout, class_headers=_match_classes(sample.columns, target), labels=False)
    layout = replace(layout, header=str(sample.columns[0]))
    if not target.task.has_classes or target.pooled:
        return layout

    cells = set(_keys(sample.iloc[:, 0].dropna().unique()))
    classes = set(_keys(target.classes))
    are_numbers = pd.to_numeric(pd.Series(list(cells), dtype="str"), errors="coerce").notna().all()
    lists = [cell.split() for cell in cells - classes]
    if lists and all(len(words) > 1 and set(_keys(words)) <= classes for words in lists):
        return replace(layout, labels=True, top=max(map(len, lists)))
    if target.task.outputs > 1 or not are_numbers:  # that column cannot hold probabilities
        return replace(layout, labels=True)
    if len(cells) <= 1:  # one constant says nothing
        return layout
    return replace(layout, labels=cells <= classes)


def _match_classes(headers: pd.Index, target: Target) -> dict[str, int]:
    """A header is its class's label, or ends in it, as `Status_C` does."""
    labels, matched = _keys(target.classes), {}
    for header, key in zip(headers, _keys(headers), strict=True):
        fitting = [label for label in labels if re.search(rf"(^|[\W_]){re.escape(label)}$", key)]
        if fitting:
            matched[str(header)] = labels.index(max(fitting, key=len))
    if not labels or not len(headers) == len(labels) == len(set(matched.values())):
        raise InputError(
            "The sample submission must have an id, and then one column or a column for each "
            f"class of {target.name!r}; it has {', '.join(headers) or 'only the id'}."
        )
    return matched


def _keys(values: pd.Index | np.ndarray | list[str]) -> list[str]:
    text = pd.Series([str(value).strip() for value in values], dtype="str")
    return canonical(text).str.lower().tolist()
