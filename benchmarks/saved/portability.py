"""Users' own models are saved as pickles, which another Python or library may not read."""

import base64
import pickletools
import platform
from collections.abc import Iterator

from foldboard.benchmarks.engine.fingerprints import versions, without_patch
from foldboard.benchmarks.saved.manifest import Manifest, SavedMember
from foldboard.benchmarks.usercode.code import Code
from foldboard.features.errors import InputError
from foldboard.models.contract import Files

BYTECODE = "CodeType"  # cloudpickle's name for the body of a function that it cannot import


def require_runnable(manifest: Manifest, member: SavedMember, files: Files) -> None:
    """Refuse another Python's bytecode: it would load, and then crash or compute something else."""
    saved = without_patch(manifest.versions["python"])
    running = without_patch(platform.python_version())
    if saved != running and any(map(_has_bytecode, _pickles(manifest, member, files))):
        raise InputError(
            f"{member.name} holds a lambda, or code from a notebook or script, that only Python "
            f"{saved} can run; this is {running}. Score it where it was saved, or run with "
            "--submit again."
        )


def changed_libraries(manifest: Manifest, member: SavedMember) -> str:
    """A sentence on the libraries of a member's own code that are not as they were saved."""
    saved = {
        name: version
        for code in _own_code(manifest, member)
        for name, version in code.versions.items()
    }
    installed = versions(saved)
    pins = [f"{name}=={version}" for name, version in saved.items() if installed[name] != version]
    return f". Install what it was saved with: {' '.join(pins)}" if pins else ""


def _own_code(manifest: Manifest, member: SavedMember) -> list[Code]:
    return [code for code in (member.code, manifest.function and manifest.function.code) if code]


def _pickles(manifest: Manifest, member: SavedMember, files: Files) -> Iterator[bytes]:
    for code in _own_code(manifest, member):
        if code.pickled:
            yield base64.b64decode(code.pickled)
    yield from (content for name, content in files.items() if name.endswith(".pkl"))


def _has_bytecode(pickle: bytes) -> bool:
    return any(argument == BYTECODE for _, argument, _ in pickletools.genops(pickle))
