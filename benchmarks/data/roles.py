"""Which columns are the target, the id and the split, from the headers and options alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from foldboard.benchmarks.data.files import find_column
from foldboard.benchmarks.data.ids import ID_NAME
from foldboard.benchmarks.data.sources import Sources
from foldboard.benchmarks.options import ColumnName, Options
from foldboard.features.errors import InputError

OFF = "none"  # as --group or --time, unless a column has this name


@dataclass(frozen=True)
class Roles:
    """The columns that are not ordinary features, by their names in the table."""

    target: str
    id: str | None
    group: str | None
    fold: str | None
    time: str | None
    segment: str | None
    drop: list[str]
    kinds: dict[str, str]
    in_file_order: bool = False  # a bare --time
    automatic_group: bool = True
    automatic_time: bool = True


def assign_roles(sources: Sources, options: Options) -> Roles:
    """Find each column that an option names, and infer the target and the id."""
    names = sources.train.names

    def find(wanted: ColumnName) -> str:
        return find_column(str(wanted), names, sources.train.label)

    def optional(wanted: ColumnName | None) -> str | None:
        return None if wanted is None or isinstance(wanted, bool) else find(wanted)

    def is_off(wanted: ColumnName | None) -> bool:
        return str(wanted).casefold() == OFF and wanted not in names

    roles = Roles(
        target=_infer_target(sources) if options.target is None else find(options.target),
        id=_find_id(sources, options.id),
        group=None if is_off(options.group) else optional(options.group),
        fold=optional(options.fold_column),
        time=None if is_off(options.time) else optional(options.time),
        segment=optional(options.by),
        drop=[find(name) for name in options.drop],
        kinds={find(name): kind for name, kind in (options.kind or {}).items()},
        in_file_order=options.time is True,
        automatic_group=options.group is None or not is_off(options.group),
        automatic_time=options.time is False or options.time is None,
    )
    if roles.target in (roles.id, roles.group, roles.fold, roles.time, roles.segment, *roles.drop):
        raise InputError(f"{roles.target!r} is the target, so it cannot have another role too.")
    return roles


def _find_id(sources: Sources, wanted: ColumnName | None) -> str | None:
    """The column asked for, the sample's first, or an id that only the test table has."""
    test_only = _missing(sources.test.names, sources.train.names) if sources.test else []
    names = [*sources.train.names, *test_only]
    if wanted is not None:
        return find_column(str(wanted), names, sources.train.label)
    in_sample = _shared(names, sources.sample.names[:1]) if sources.sample else []
    return next(iter(in_sample or filter(ID_NAME.search, test_only)), None)


def _infer_target(sources: Sources) -> str:
    """The sample's second column, the one that the test table lacks, or one called target."""
    names = sources.train.names
    in_sample = sources.sample.names[1:] if sources.sample else []
    for candidates in (
        _shared(names, in_sample) if len(in_sample) == 1 else [],  # several are a column a class
        _missing(names, sources.test.names) if sources.test else [],
        _shared(names, in_sample),
        _shared(names, ["target"]),
    ):
        if len(candidates) == 1:
            return candidates[0]
    listed = ", ".join(names if len(names) <= 8 else [*names[:4], "...", *names[-3:]])
    raise InputError(
        f"Name the column to predict with --target. {sources.train.label} has: {listed}"
    )


def _shared(names: Sequence[str], others: Sequence[str]) -> list[str]:
    present = {name.casefold() for name in others}
    return [name for name in names if name.casefold() in present]


def _missing(names: Sequence[str], others: Sequence[str]) -> list[str]:
    shared = set(_shared(names, others))
    return [name for name in names if name not in shared]
