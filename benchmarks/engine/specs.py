"""Which models to run, parsed from what the user typed or passed."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import models
from foldboard.benchmarks.usercode.code import Code
from foldboard.features.errors import InputError

ADAPTERS = Path(models.__file__).parent / "adapters"
BUILT_IN = sorted(file.stem.replace("_", "-") for file in ADAPTERS.glob("[!_]*.py"))
RESERVED = {"fold", "target", "ensemble", "rank-average"}
SYNTAX = re.compile(r"(?:([^=():]+)=)?(.+?)(?:\((.*)\))?(\+pseudo)?", re.DOTALL)


@dataclass(frozen=True)
class ModelSpec:
    adapter: str  # a built-in's name, or empty for a plug-in
    settings: dict[str, Any] = field(default_factory=dict)
    code: Code | None = None

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "ModelSpec":
        code = Code(**saved["code"]) if saved["code"] else None
        return cls(saved["adapter"], saved["settings"], code)

    @property
    def file(self) -> Path | None:
        return None if self.code else ADAPTERS / f"{self.adapter.replace('-', '_')}.py"

    def import_adapter(self) -> Any:
        """Only in a worker: this loads the model's library."""
        return import_module(
            f"models.adapters.{self.file.stem}" if self.file else "models.plugin"
        ).Adapter


@dataclass(frozen=True)
class Entrant:
    """One row of the leaderboard that has to be trained."""

    name: str
    model: ModelSpec
    pseudo: bool = False

    def as_student(self) -> "Entrant":
        return replace(self, name=f"{self.name}+pseudo", pseudo=True)


def parse_models(given: str | Sequence[Any] | Mapping[str, Any]) -> list[Entrant]:
    if isinstance(given, Mapping):
        entrants = [replace(_parse(model), name=str(name)) for name, model in given.items()]
    else:
        entrants = []
        for item in given if isinstance(given, list | tuple) else [given]:
            for entrant in map(
                _parse, BUILT_IN if isinstance(item, str) and item == "all" else [item]
            ):
                entrants += [] if entrant in entrants else [entrant]
    names = [entrant.name for entrant in entrants]
    for name in names:
        if name in RESERVED or names.count(name) > 1:
            raise InputError(
                f"The row name {name!r} is taken. Name the model as NAME=MODEL, or pass a dict."
            )
    if not entrants:
        raise InputError("Name at least one model.")
    return entrants


def _parse(given: object) -> Entrant:
    if not isinstance(given, str):
        name = getattr(given, "__name__", type(given).__name__)
        if not hasattr(given, "fit"):
            raise InputError(f"{name} is not a model: it needs fit and predict_proba.")
        return Entrant(name, ModelSpec("", code=Code.of(given)))
    match = SYNTAX.fullmatch(given.strip())
    name, model, arguments, pseudo = match.groups() if match else (None, "", None, None)
    settings = _settings(arguments or "", given)
    if ":" in model:
        spec, short = ModelSpec("", settings, Code.of(model)), model.rpartition(":")[2]
    else:
        short = model.lower().replace("_", "-")
        if short not in BUILT_IN:
            raise InputError(
                f"Unknown model {model!r}. Choose from all, {', '.join(BUILT_IN)}, "
                "or give your own as FILE.py:CLASS or MODULE:CLASS."
            )
        spec = ModelSpec(short, settings)
    entrant = Entrant(short + (f"({arguments})" if settings else ""), spec)
    entrant = entrant.as_student() if pseudo else entrant
    return replace(entrant, name=name.strip()) if name else entrant


def _settings(arguments: str, given: str) -> dict[str, Any]:
    def value(node: ast.expr) -> Any:
        if isinstance(node, ast.Name):  # a bare word needs no second pair of quotes in a shell
            return {"true": True, "false": False}.get(node.id, node.id)
        return ast.literal_eval(node)

    try:
        call = ast.parse(f"f({arguments})", mode="eval").body
        if isinstance(call, ast.Call) and not call.args:
            return {str(keyword.arg): value(keyword.value) for keyword in call.keywords}
    except (SyntaxError, ValueError):
        pass
    raise InputError(f"Cannot read the settings of {given!r}. Write MODEL(name=value, name=value).")
