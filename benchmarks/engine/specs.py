"""What a job fits: a built-in or plugged-in model, with its settings."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from foldboard.benchmarks.usercode.code import Code
from foldboard.features.task import Task
from foldboard.models import registry
from foldboard.models.contract import Description, Model, Settings

PLUG_IN = Description(libraries=("scikit-learn",), imports=(), form="dense")


@dataclass(frozen=True)
class ModelSpec:
    adapter: str  # a built-in's name, or empty for a plug-in
    settings: dict[str, Any] = field(default_factory=dict)
    code: Code | None = None  # a plug-in's

    @property
    def description(self) -> Description:
        return PLUG_IN if self.code else registry.description_of(self.adapter)

    @property
    def sources(self) -> list[Path]:
        """The adapter's file, and those of any adapters that it extends."""
        if self.code:
            return []
        lineage = (parent.__module__ for parent in registry.adapter_of(self.adapter).__mro__)
        prefix = "foldboard.models.adapters."
        return [
            registry.source_of(module.removeprefix(prefix))
            for module in lineage
            if module.startswith(prefix)
        ]

    def with_settings(self, settings: Settings) -> ModelSpec:
        """These settings as well; where it has one of its own, that one stays."""
        return replace(self, settings={**settings, **self.settings})

    def build(self, task: Task, *, seed: int, trial: bool = False) -> Model:
        """A new, unfitted model."""
        if self.code:
            from foldboard.models import plugin

            return plugin.Adapter(
                self.code.load(),
                task,
                self.settings,
                seed=seed,
                trial=trial,
                unpickle=self.code.unpickle,
            )
        return registry.adapter_of(self.adapter)(task, self.settings, seed=seed, trial=trial)
