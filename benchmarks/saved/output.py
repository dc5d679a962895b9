"""Write `predict`'s scores without losing a file that is not ours."""

import os
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

from foldboard.benchmarks.digests import digest
from foldboard.features.errors import InputError


def write_scores(file: Path, content: bytes, run_folder: Path, note: Callable[[str], None]) -> None:
    """Replace only scores that this model wrote; keep other scores, and refuse any other file."""
    if file.exists() and not file.is_file():  # a pipe or a device
        file.write_bytes(content)
        return
    file = file.resolve()
    receipt = run_folder / ".foldboard" / "written" / digest([os.fsencode(file)])
    present = file.read_bytes() if file.exists() else b""
    is_ours = present in (b"", content) or (
        receipt.exists() and receipt.read_text() == digest([present])
    )
    if not is_ours and _header(present) != _header(content):
        raise InputError(
            f"{file} is not a file of scores, and would be lost. Choose another --out."
        )

    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f".{file.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        if not is_ours:
            names = (file.with_stem(f"{file.stem}.earlier-{number}") for number in count(1))
            kept = file.rename(next(name for name in names if not name.exists()))
            note(f"{file.name} was not written by this model, so it is kept as {kept.name}.")
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
    with suppress(OSError):  # the model's folder may be read-only
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.write_text(digest([content]))


def _header(content: bytes) -> bytes:
    return content.partition(b"\n")[0].rstrip()
