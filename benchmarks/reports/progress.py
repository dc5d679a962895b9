"""Notes and progress, on standard error."""

import time
from collections import defaultdict
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.text import Text

from foldboard.benchmarks.data.dataset import Dataset
from foldboard.benchmarks.reports.tables import giveaway_warning
from foldboard.benchmarks.text import printable

MOST_NAMES = 40
PIPED_INTERVAL = 15  # seconds between progress lines when there is no terminal


class Messages:
    def __init__(self, *, quiet: bool) -> None:
        self._console = Console(stderr=True, quiet=quiet, highlight=False)
        self._console.soft_wrap = not self._console.is_terminal
        columns = (
            TextColumn("Jobs"),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}"),
        )
        self._bar = Progress(
            *columns,
            console=self._console,
            transient=True,
            refresh_per_second=2,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("")
        self._last_line = time.monotonic()

    def show(self, lines: list[tuple[str, str]]) -> None:
        for text, style in lines:
            self._console.print(Text(printable(text), style))

    def note(self, text: str) -> None:
        self.show([(text, "")])

    def progress(self, finished: int, total: int, seconds_left: float | None) -> None:
        left = f"about {timedelta(seconds=round(seconds_left))} left" if seconds_left else ""
        if finished == total:
            self.close()
        elif self._console.is_terminal or self._console.is_jupyter:
            self._bar.start()
            self._bar.update(self._task, completed=finished, total=total, description=left)
        elif time.monotonic() - self._last_line > PIPED_INTERVAL:
            self._last_line = time.monotonic()
            self.note(f"{finished} of {total} jobs done; {left}".removesuffix("; "))

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()


def account(dataset: Dataset) -> list[tuple[str, str]]:
    """What was understood of the data, as (line, style)."""
    schema, labels = dataset.schema, dataset.table.labels
    negative = repr(schema.labels.negative) if schema.labels.negative else "the rest"
    lines = [
        f"{dataset.name}: {len(labels):,} rows, {dataset.split.description}, "
        f"{dataset.features} features",
        f"  target {schema.target}: {schema.labels.positive!r} is positive ({labels.mean():.1%}), "
        f"{negative} negative",
    ]
    by_kind = defaultdict(list)
    for name, kind in (schema.kinds | schema.added).items():
        by_kind[kind].append(name)
    lines += [f"  {kind}: {_listed(names)}" for kind, names in by_kind.items()]
    if dataset.left_out:
        lines.append(
            f"  left out: {_listed([f'{n} ({why})' for n, why in dataset.left_out.items()])}"
        )
    lines += [f"  {note}" for note in dataset.notes[-MOST_NAMES:]]
    return [(line, "") for line in lines] + [
        (line, "bold yellow") for line in giveaway_warning(dataset.giveaways)
    ]


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMES:,} more" if len(names) > MOST_NAMES else ""
    return ", ".join(names[:MOST_NAMES]) + more
