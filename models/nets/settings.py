"""A net's settings: what each means, which values it takes, and the learning rate's schedule."""

from typing import Annotated, Any, Literal, get_args, get_type_hints

import msgspec
import numpy as np
from msgspec import Meta

from foldboard.features.errors import InputError
from foldboard.models.contract import Settings
from foldboard.models.settings import refuse_unknown

WARM_UP = 0.02  # the share of the steps in which a linear schedule rises to its rate
PATIENCE = 3  # epochs
LARGEST = float(np.finfo(np.float32).max)  # as a bound, it refuses infinity

Count = Annotated[int, Meta(ge=1, description="a whole number of 1 or more")]
CountOrZero = Annotated[int, Meta(ge=0, description="a whole number of 0 or more")]
Positive = Annotated[float, Meta(gt=0, le=LARGEST, description="a number above 0")]
NotNegative = Annotated[float, Meta(ge=0, le=LARGEST, description="a number of 0 or more")]
Share = Annotated[float, Meta(ge=0, lt=1, description="a number from 0 to below 1")]
Switch = Annotated[bool, Meta(description="True or False")]
Schedule = Annotated[Literal["linear", "cosine"], Meta(description="linear or cosine")]


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    """How a net is sized and trained. A user can set every field."""

    epochs: Count
    batch: Count
    rate: Positive
    schedule: Schedule = "linear"  # linear falls to zero step by step; cosine changes each epoch
    end_rate: NotNegative = 0.0  # of the cosine
    cycles: Count = 1  # of the cosine
    decay: NotNegative = 0.0  # decoupled weight decay, on kernels
    beta_2: Share = 0.999  # Keras's default for Adam
    averaging: Share = 0.0  # the share of earlier epochs' weights in those that are kept
    patience: Count = PATIENCE  # epochs without a better held-out loss, after which training stops
    refresh: CountOrZero = 0  # steps between SOAP's changes of basis; 0 is plain Adam
    longer: Positive = 1.0  # multiplies the epochs
    width: Positive = 1.0  # multiplies the units of every hidden layer
    depth: CountOrZero = 0  # extra hidden layers
    published: Switch = False  # the write-up's layers, trained on all rows without stopping

    @property
    def total_epochs(self) -> int:
        return max(1, round(self.epochs * self.longer))

    def units(self, usual: int) -> int:
        """The size of a hidden layer."""
        return max(1, round(usual * self.width))

    def rates(self, epoch: int, steps: int) -> np.ndarray:
        """[steps]: the learning rates of one epoch, counted from 0."""
        if self.schedule == "cosine":
            cycle = max(1, self.total_epochs // self.cycles)
            height = (1 + np.cos(np.pi * (epoch % cycle) / max(1, cycle - 1))) / 2
            return np.full(steps, self.end_rate + (self.rate - self.end_rate) * height)
        step, total = epoch * steps + np.arange(steps), self.total_epochs * steps
        warm_up = np.minimum(1, (step + 1) / (1 + WARM_UP * total))
        return self.rate * warm_up * (1 - step / total)


def with_settings(plan: Plan, settings: Settings, model: str) -> Plan:
    """The plan as a user's settings change it. Raises `InputError` for one that it cannot take."""
    types = get_type_hints(Plan, include_extras=True)
    refuse_unknown(model, settings, types)
    changes = {name: _converted(model, name, settings[name], types[name]) for name in settings}
    plan = msgspec.structs.replace(plan, **changes)
    for name in ("end_rate", "cycles"):
        if name in settings and plan.schedule != "cosine":
            raise InputError(f"{model}'s {name} has no effect without schedule=cosine")
    if "patience" in settings and not plan.averaging:
        raise InputError(f"{model}'s patience has no effect without averaging above 0")
    return plan


def _converted(model: str, name: str, value: Any, annotation: Any) -> Any:
    plain = value.item() if isinstance(value, np.generic) else value
    try:
        return msgspec.convert(plain, annotation)
    except msgspec.ValidationError:
        wanted = get_args(annotation)[1].description
        raise InputError(f"{model}'s {name} must be {wanted}, not {plain!r}") from None
