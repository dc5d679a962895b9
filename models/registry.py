"""The built-in models: a file each in `adapters/`, with a `DESCRIPTION` and an `Adapter`."""

from importlib import import_module
from pathlib import Path
from types import ModuleType

from foldboard.models.contract import Description, Model

ADAPTERS = Path(__file__).parent / "adapters"
BUILT_IN = sorted(file.stem.replace("_", "-") for file in ADAPTERS.glob("[!_]*.py"))


def source_of(name: str) -> Path:
    return ADAPTERS / f"{name.replace('-', '_')}.py"


def description_of(name: str) -> Description:
    return _module(name).DESCRIPTION


def adapter_of(name: str) -> type[Model]:
    return _module(name).Adapter


def _module(name: str) -> ModuleType:
    return import_module(f"foldboard.models.adapters.{source_of(name).stem}")
