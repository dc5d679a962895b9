"""Notes and progress, on standard error."""

import time
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from foldboard.benchmarks.records import Data, RunSettings
from foldboard.benchmarks.reports import wording
from foldboard.benchmarks.reports.terminal import literal

MOST_NOTES = 40  # a wide table can have one for each column
PIPED_INTERVAL = 15  # seconds between progress lines when there is no terminal


class Messages:
    """What a run says while it works; nothing when `quiet`."""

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

    def note(self, text: str, style: str = "") -> None:
        self._console.print(literal(text, self._console, style))

    def account(self, data: Data, settings: RunSettings, task: str) -> None:
        """Say what was understood of the data. `task` is the task's name."""
        self.note(
            f"{data.name}: {wording.row_count(data)}, {settings.split}, "
            f"{settings.features} features"
        )
        self.note(f"  {task} target {data.target}: {wording.target_summary(data, task)}")
        for kind, columns in wording.columns_by_kind(data).items():
            self.note(f"  {kind}: {columns}")
        if data.left_out:
            self.note(f"  left out: {wording.listed(wording.left_out(data))}")
        if (unshown := len(data.notes) - MOST_NOTES) > 0:
            self.note(f"  {unshown:,} earlier notes are in report.html")
        for note in data.notes[-MOST_NOTES:]:
            self.note(f"  {note}")
        for line in wording.giveaway_warning(data.giveaways):
            self.note(line, "bold yellow")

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
