"""Choose a run's folder, so that one table's run never replaces another's."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from foldboard.benchmarks.engine.folder import RunFolder
from foldboard.benchmarks.records import Data, Findings, Leaderboard
from foldboard.benchmarks.saved import results
from foldboard.benchmarks.saved.manifest import MANIFEST
from foldboard.benchmarks.saved.storage import read_manifest
from foldboard.features.errors import InputError

RUNS = Path("results", "runs")


@contextmanager
def claim(
    out: str | Path | None, data: Data, writes: list[str], note: Callable[[str], None]
) -> Iterator[RunFolder]:
    """Hold `out`, or else the first of NAME, NAME-2... that is free or is this table's.

    A folder that is taken over has its results set aside. One with a saved model is taken over
    only by a new version of the same file, and only if it is named.
    """
    names = (data.name if number == 1 else f"{data.name}-{number}" for number in count(1))
    for path in [Path(out).expanduser()] if out else (RUNS / name for name in names):
        with ExitStack() as held:
            folder = held.enter_context(RunFolder(path, note).held())
            tenant = _Tenant(path, data)
            has_model = (path / MANIFEST).exists()
            if not tenant.is_same_table:
                if not out and (has_model or not tenant.is_same_file):
                    continue
                if has_model and not tenant.is_same_source:
                    raise InputError(
                        f"{path} holds the saved model of another table, {tenant.name}. "
                        "Choose another --out."
                    )
            folder.check_free(writes)
            if not tenant.is_same_table:
                kept = folder.set_aside(results.ALL_RESULTS)
                note(f"The folder's last run was on other rows; its results are now in {kept}.")
            yield folder
            return


class _Tenant:
    """How the table that a folder was last used for compares with this run's."""

    def __init__(self, path: Path, ours: Data) -> None:
        assert ours.identity
        record = results.find_record(path, Leaderboard) or results.find_record(path, Findings)
        self.name, identity = "", None
        if record:
            self.name, identity = record.data.name, record.data.identity
        else:  # a run that was killed after it had saved its model
            with suppress(InputError):
                if trained_on := read_manifest(path)[0].data:
                    self.name, identity = trained_on.name, trained_on.identity
        self.name = self.name or "whose results are missing"

        if identity:
            shared = set(identity.columns.values()) & set(ours.identity.columns.values())
            fewer = min(len(identity.columns), len(ours.identity.columns))
            self.is_same_source = identity.origin == ours.identity.origin
            # Columns come and go while features are tried, but most of them stay.
            same_rows = identity.labels == ours.identity.labels and 2 * len(shared) > fewer
            self.is_same_table = same_rows
        elif record:  # its format kept only these facts of the table
            facts = [(d.name, d.target, d.rows, d.class_rows) for d in (record.data, ours)]
            self.is_same_source = record.data.name == ours.name
            self.is_same_table = facts[0] == facts[1]
        else:
            self.is_same_source = True
            self.is_same_table = not (path / MANIFEST).exists()
        same_target = record is None or record.data.target == ours.target
        self.is_same_file = self.is_same_source and same_target and bool(ours.identity.origin)
