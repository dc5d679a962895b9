"""The leaderboard rows to train, parsed from what the user typed or passed."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from foldboard.benchmarks.engine.specs import ModelSpec
from foldboard.benchmarks.options import BoardOptions
from foldboard.benchmarks.usercode.code import Code
from foldboard.features.errors import InputError
from foldboard.models.registry import BUILT_IN

Variant = Literal["pseudo", "tuned"]

ENSEMBLE, RANK_AVERAGE, RECOMMENDED = "ensemble", "rank-average", "recommended"
RESERVED = {"fold", "target", ENSEMBLE, RANK_AVERAGE}
SYNTAX = re.compile(
    r"(?:(?P<name>[^=():]+)=)?(?P<model>.+?)(?:\((?P<settings>.*)\))?(?P<pseudo>\+pseudo)?",
    re.DOTALL,
)


@dataclass(frozen=True)
class Entry:
    """One row to train: a model, and how its training differs from the run's."""

    name: str
    model: ModelSpec
    typed_as: str  # lightgbm, mine.py:Model or an object's class, whatever the row is called
    variant: Variant | None = None
    optional: bool = False  # it came with `all`, and is skipped where it would cost too much
    without: tuple[str, ...] = ()  # ablated groups of features
    noise: bool = False  # with a column of noise, the ablation's control
    with_extra: bool = True
    with_transformer: bool = True
    seeds: int | None = None

    def as_variant(self, variant: Variant) -> Entry:
        return replace(self, name=f"{self.name}+{variant}", variant=variant)


def board_entries(options: BoardOptions) -> list[Entry]:
    """The models that were asked for, then their students and tuned rows."""
    entries = parse_models(options.models)
    plain = [entry for entry in entries if entry.variant is None]
    variants = []
    if options.wants("pseudo"):
        teachers = [entry for entry in plain if entry.model.description.is_default_student]
        # Asked for by name, and with no such model, every model gets a student.
        teachers = teachers or (plain if options.variants is not None else [])
        variants += [teacher.as_variant("pseudo") for teacher in teachers]
    if options.tune:
        variants += [entry.as_variant("tuned") for entry in plain]
    names = {entry.name for entry in entries}
    return entries + [variant for variant in variants if variant.name not in names]


def parse_models(given: object) -> list[Entry]:
    """From one model, a list of them, or a dict of them by name."""
    if isinstance(given, Mapping):
        entries = [replace(_parse(model), name=str(name)) for name, model in given.items()]
    else:
        items = given if isinstance(given, list | tuple) else [given]
        entries = []
        for entry in (_parse(item) for item in items if not _is_all(item)):
            entries += [] if entry in entries else [entry]
        if any(map(_is_all, items)):
            built_in = [entry for entry in map(_parse, BUILT_IN) if entry not in entries]
            entries = [replace(entry, optional=True) for entry in built_in] + entries
    names = [entry.name for entry in entries]
    for name in names:
        if name in RESERVED or names.count(name) > 1:
            raise InputError(
                f"The row name {name!r} is taken. Name the model as NAME=MODEL, or pass a dict."
            )
    if not entries:
        raise InputError("Name at least one model.")
    return entries


def spell(model: str, settings: Mapping[str, Any]) -> str:
    """A model with its settings, as `--models` takes it."""
    typed = ", ".join(f"{name}={value!r}".replace("'", '"') for name, value in settings.items())
    return f"{model}({typed})" if typed else model


def _is_all(item: object) -> bool:
    return isinstance(item, str) and item == "all"


def _parse(given: object) -> Entry:
    if not isinstance(given, str):
        family = getattr(given, "__name__", type(given).__name__)
        if not hasattr(given, "fit"):
            raise InputError(
                f"{family} is not a model: it needs fit, and predict or predict_proba."
            )
        return Entry(family, ModelSpec("", code=Code.of(given)), family)
    typed = SYNTAX.fullmatch(given.strip())
    if typed is None:
        raise InputError("A model's name is empty.")
    settings = _settings(typed["settings"] or "", given)
    if ":" in typed["model"]:
        family = typed["model"].rpartition(":")[2]
        model = ModelSpec("", settings, Code.of(typed["model"]))
    else:
        family = typed["model"].lower().replace("_", "-")
        model = ModelSpec(family, settings)
        if family not in BUILT_IN:
            raise InputError(
                f"Unknown model {typed['model']!r}. Choose from all, {', '.join(BUILT_IN)}, "
                "or give your own as FILE.py:CLASS or MODULE:CLASS."
            )
    entry = Entry(
        family + (f"({typed['settings']})" if settings else ""),
        model,
        model.adapter or typed["model"],
    )
    entry = entry.as_variant("pseudo") if typed["pseudo"] else entry
    return replace(entry, name=typed["name"].strip()) if typed["name"] else entry


def _settings(arguments: str, given: str) -> dict[str, Any]:
    def value(node: ast.expr) -> Any:
        if isinstance(node, ast.Name):  # a bare word needs no second pair of quotes in a shell
            return {"true": True, "false": False}.get(node.id, node.id)
        return ast.literal_eval(node)

    # `lambda` is a setting of XGBoost's, and a keyword of Python's.
    arguments = re.sub(r"(^|,)(\s*)lambda(?=\s*=)", r"\1\2lambda_", arguments)
    try:
        call = ast.parse(f"f({arguments})", mode="eval").body
        if isinstance(call, ast.Call) and not call.args and all(k.arg for k in call.keywords):
            typed = {str(keyword.arg): value(keyword.value) for keyword in call.keywords}
            return {"lambda" if name == "lambda_" else name: typed[name] for name in typed}
    except SyntaxError, ValueError:
        pass
    raise InputError(f"Cannot read the settings of {given!r}. Write MODEL(name=value, name=value).")
