"""Column names: cleaning a header, and finding the column that a user means."""

from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from foldboard.benchmarks.limits import check_columns
from foldboard.features.errors import InputError

NAMES_LISTED = 8  # in a message


def clean_names(names: Sequence[object]) -> list[str]:
    """Trimmed names, with `column N` for a blank one. A repeated name is refused."""
    check_columns(len(names))
    cleaned = [str(name).strip() or f"column {i + 1}" for i, name in enumerate(names)]
    for name, count in Counter(cleaned).items():
        if count > 1:
            raise InputError(f"The header has {name!r} {count} times. Rename or remove the copy.")
    return cleaned


def find_column(wanted: str | int, names: Sequence[str], where: str) -> str:
    """The column of that name, or the only one that differs from it just in case."""
    wanted = str(wanted).strip()
    if wanted in names:
        return wanted
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    if len(alike) == 1:
        return alike[0]
    close = alike or get_close_matches(wanted, names, 1)
    listed = ", ".join(names[:NAMES_LISTED]) + (", ..." if len(names) > NAMES_LISTED else "")
    hint = f"Did you mean {close[0]!r}?" if close else f"It has: {listed}"
    if len(names) == 1 and wanted in names[0].split():
        hint = "Its columns need commas, semicolons, tabs or bars between them."
    raise InputError(f"{where} has no column {wanted!r}. {hint}")


def find_columns(wanted: Iterable[str], names: Sequence[str], where: str) -> dict[str, str]:
    """`find_column` for each name. No column stands for two, such as `a` for `a` and `A`."""
    found, present = {name: name for name in wanted}, set(names)
    spare: dict[str, list[str]] = {}
    for name in names:
        if name not in found:
            spare.setdefault(name.casefold(), []).append(name)
    for name in [name for name in found if name not in present]:
        alike = spare.pop(name.casefold(), [])
        others = alike or [other for group in spare.values() for other in group]
        if not others:
            raise InputError(f"{where} has no column {name!r}.")
        found[name] = find_column(name, others, where)
    return found
