"""Write a saved model's files, and read them back checked."""

from contextlib import suppress
from pathlib import Path

import msgspec

from foldboard.benchmarks.digests import digest
from foldboard.benchmarks.engine.folder import RunFolder
from foldboard.benchmarks.saved import migrations
from foldboard.benchmarks.saved.manifest import MANIFEST, MANIFEST_FORMAT, Manifest, SavedFit
from foldboard.features.errors import InputError
from foldboard.models.contract import Files, Settings

FOLDER_NAME_LENGTH = 12


def write_fit(folder: RunFolder, seed: int, settings: Settings, files: Files) -> SavedFit:
    """Its folder is named by its content, so the last model is whole until the manifest changes."""
    place = f"saved/{digest(files.values())[:FOLDER_NAME_LENGTH]}"
    for name, content in files.items():
        folder.write(f"{place}/{name}", content)
    checksums = {name: digest([content]) for name, content in files.items()}
    return SavedFit(seed=seed, settings=dict(settings), folder=place, files=checksums)


def write_manifest(folder: RunFolder, manifest: Manifest) -> None:
    """Make this the folder's saved model, and delete the files of the one that it replaces."""
    replaced: set[str] = set()
    with suppress(InputError):
        replaced = _file_names(read_manifest(folder.path)[0])
    content = msgspec.json.decode(msgspec.json.encode(manifest))
    content["checksum"] = _checksum(content)
    folder.write(MANIFEST, msgspec.json.format(msgspec.json.encode(content), indent=1))
    for name in replaced - _file_names(manifest):
        with suppress(OSError):
            (folder.path / name).unlink()
            (folder.path / name).parent.rmdir()


def read_manifest(run_folder: Path) -> tuple[Manifest, int]:
    """The manifest in today's format, and the format that it was written in."""
    file = run_folder / MANIFEST
    if not file.is_file():
        raise InputError(f"{run_folder} has no saved model. Run with --submit first.")
    try:
        content = msgspec.json.decode(file.read_bytes(), type=dict)
        written = content["format"]
        if written > MANIFEST_FORMAT:
            raise InputError(f"{run_folder} has format {written}; upgrade foldboard.")
        manifest = msgspec.convert(migrations.upgrade_manifest(content), Manifest)
    except InputError:
        raise
    except (msgspec.MsgspecError, LookupError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"{file} is damaged ({error}). Run with --submit again.") from error
    if written == MANIFEST_FORMAT and manifest.checksum != _checksum(content):
        raise InputError(f"{file} was edited or is damaged. Run with --submit again.")
    return manifest, written


def read_fit(run_folder: Path, fit: SavedFit) -> Files:
    files = {}
    for name, checksum in fit.files.items():
        file = run_folder / fit.folder / name
        if not file.is_file() or digest([content := file.read_bytes()]) != checksum:
            raise InputError(f"{file} is missing or damaged. Run with --submit again.")
        files[name] = content
    return files


def _checksum(content: dict[str, object]) -> str:
    return digest([msgspec.json.encode(content | {"checksum": ""})])


def _file_names(manifest: Manifest) -> set[str]:
    fits = (fit for member in manifest.members for fit in member.fits)
    return {f"{fit.folder}/{name}" for fit in fits for name in fit.files}
