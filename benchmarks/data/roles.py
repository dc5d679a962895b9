"""Which columns are the target, the id and the split, from the headers and options alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from foldboard.benchmarks.data.files import find_column
from foldboard.benchmarks.data.schema import ID_NAME
from foldboard.benchmarks.data.sources import Sources
from foldboard.benchmarks.options import Options
from foldboard.features.errors import InputError


@dataclass(frozen=True)
class Roles:
    """The columns that are not ordinary features, by their names in the table."""

    target: str
    id: str | None
    group: str | None
    fold: str | None
    time: str | None
    drop: list[str]
    kinds: dict[str, str]


def assign_roles(sources: Sources, options: Options) -> Roles:
    names = sources.train.names

    def find(wanted: str | None) -> str | None:
        return None if wanted is None else find_column(wanted, names, sources.train.label)

    target = find(options.target) or _infer_target(sources)
    roles = Roles(
        target,
        _find_id(sources, options.id),
        find(options.group),
        find(options.fold_column),
        find(options.time) if isinstance(options.time, str) else None,
        [find(name) or name for name in options.drop],
        {find(name) or name: kind for name, kind in options.kind.items()},
    )
    if target in (roles.id, roles.group, roles.fold, roles.time, *roles.drop):
        raise InputError(f"{target!r} is the target, so it cannot have another role too.")
    return roles


def _find_id(sources: Sources, wanted: str | None) -> str | None:
    test_only = _missing(sources.test.names, sources.train.names) if sources.test else []
    names = [*sources.train.names, *test_only]
    if wanted:
        return find_column(wanted, names, sources.train.label)
    in_sample = [n for n in names if not _missing([n], (sources.sample_header or [])[:1])]
    return next(iter(in_sample or filter(ID_NAME.search, test_only)), None)


def _missing(names: Sequence[str], others: Sequence[str]) -> list[str]:
    present = {name.casefold() for name in others}
    return [name for name in names if name.casefold() not in present]


def _infer_target(sources: Sources) -> str:
    names = sources.train.names
    for candidates in (
        [name for name in names if not _missing([name], (sources.sample_header or [])[1:])],
        _missing(names, sources.test.names) if sources.test else [],
        [name for name in names if name.casefold() == "target"],
    ):
        if len(candidates) == 1:
            return candidates[0]
    listed = ", ".join(names if len(names) <= 8 else [*names[:4], "...", *names[-3:]])
    raise InputError(
        f"Name the column to predict with --target. {sources.train.label} has: {listed}"
    )
