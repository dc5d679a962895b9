"""A Gaussian process that learns how much each input matters. It is smooth where trees step."""

import io
from string import digits
from typing import Any

import msgspec
import numpy as np

from foldboard.features.matrix import Matrix
from foldboard.models.bagging import TOO_SLOW, by_size
from foldboard.models.contract import Description, Files, Model, SearchSpace, TableSize
from foldboard.models.kernels.kernel import Kernel
from foldboard.models.kernels.learning import Sample, Schedule, learn_kernel
from foldboard.models.kernels.links import Link
from foldboard.models.kernels.patches import Cuts, Posterior, fit_posterior
from foldboard.models.settings import refuse_unknown, require, require_positive, require_whole

NAME = "gaussian-process"
ARRAYS_FILE, LINK_FILE = "process.npz", "link.json"

# Of a table on which it joins `all`. Beyond these rows, it added nothing to a blend for classes.
MOST_ROWS, MOST_ROWS_OF_CLASSES, MOST_COLUMNS = 60_000, 15_000, 300
BY_ROWS = {  # the defaults, by training rows
    "steps": {2000: 50, 8000: 80},
    "batch": {2000: 400, 8000: 600},
    "members": {2000: 2, 4000: 1},
}
PRIOR_SPREAD = 2.5  # members' priors are from this many times weaker to this many times stronger
# Where classes part cleanly, a curve through every label would overshoot.
LEAST_CLASS_NOISE, LEAST_NUMBER_NOISE = 0.025, 1e-6
PATCH_ROWS = 5000  # their covariance takes 100 MB, and under a second to solve
LEAST = {"steps": 1, "batch": 20, "members": 1, "patch_rows": 100, "seed": 0}
MOST = {"batch": 5000, "patch_rows": 20_000}  # each then takes a few gigabytes


def too_costly(size: TableSize) -> str | None:
    most_rows = MOST_ROWS_OF_CLASSES if size.has_classes else MOST_ROWS
    return TOO_SLOW if size.rows > most_rows or size.columns > MOST_COLUMNS else None


def search_space(_: TableSize) -> SearchSpace:
    from scipy.stats import loguniform

    return {"prior": loguniform(0.1, 10), "steps": [30, 60, 120], "batch": [250, 500, 800]}


DESCRIPTION = Description(
    libraries=("scipy", "scikit-learn"),
    imports=("scipy.linalg.lapack", "sklearn.linear_model"),
    form="dense",
    too_costly=too_costly,
    search_space=search_space,
)


class Adapter(Model):
    centres: np.ndarray  # [inputs]
    members: list[Posterior]
    link: Link

    def check_settings(self) -> None:
        refuse_unknown(NAME, self.settings, [*LEAST, "prior"])
        for name, value in self.settings.items():
            if name in LEAST:
                require_whole(NAME, name, value, least=LEAST[name])
            else:
                require_positive(NAME, name, value)
            if name in MOST:
                require(NAME, name, value, value <= MOST[name], f"at most {MOST[name]:,}")

    def fit(self, rows: Matrix, labels: np.ndarray) -> None:
        self.centres = rows.values.mean(axis=0)
        self.link, targets = Link.fit(self.task, labels)
        sample = Sample(rows.values - self.centres, targets, _groups(rows))
        rng = np.random.default_rng(self.seed + self.settings.get("seed", 0))
        patch_rows = self.settings.get("patch_rows", PATCH_ROWS)
        self.members, held_out = [], []
        for schedule in self._schedules(len(labels)):
            kernel = learn_kernel(sample, _families(rows), schedule, rng)
            member, means = fit_posterior(
                kernel, sample, patch_rows, hold_out=self.task.has_classes
            )
            self.members.append(member)
            held_out.append(means)
        if self.task.has_classes:
            labelled = slice(len(labels) - rows.pseudo_labelled)
            self.link = self.link.calibrated(np.mean(held_out, axis=0)[labelled], labels[labelled])

    def predict(self, rows: Matrix) -> np.ndarray:
        values = rows.values - self.centres
        means = np.mean([member.mean(values) for member in self.members], axis=0)
        return self.task.inverse_link(self.link.margins(means))

    def save(self) -> Files:
        each = [
            vars(m.kernel) | vars(m.cuts) | {"patches": m.patches, "weights": m.weights}
            for m in self.members
        ]
        arrays: dict[str, Any] = {name: [member[name] for member in each] for name in each[0]}
        file = io.BytesIO()
        np.savez_compressed(file, centres=self.centres, training=self.members[0].training, **arrays)
        return {ARRAYS_FILE: file.getvalue(), LINK_FILE: msgspec.json.encode(self.link)}

    def load(self, files: Files) -> None:
        saved = dict(np.load(io.BytesIO(files[ARRAYS_FILE])))
        self.centres, training = saved.pop("centres"), saved.pop("training")
        self.members = []
        for arrays in zip(*saved.values(), strict=True):
            own = dict(zip(saved, arrays, strict=True))
            cuts = Cuts(own.pop("directions"), own.pop("thresholds"))
            patches, weights = own.pop("patches"), own.pop("weights")
            self.members.append(Posterior(Kernel(**own), cuts, training, patches, weights))
        self.link = msgspec.json.decode(files[LINK_FILE], type=Link)

    def _schedules(self, rows: int) -> list[Schedule]:
        """One a member. Their priors differ, since few rows cannot say which strength is right."""
        steps, batch, members = (
            self.settings.get(name, round(by_size(rows, defaults)))
            for name, defaults in BY_ROWS.items()
        )
        powers = np.linspace(-1, 1, members) if members > 1 and not self.trial else [0]
        prior = self.settings.get("prior", 1)
        noise = LEAST_CLASS_NOISE if self.task.has_classes else LEAST_NUMBER_NOISE
        return [Schedule(steps, batch, prior * PRIOR_SPREAD**power, noise) for power in powers]


def _families(rows: Matrix) -> np.ndarray:
    """[inputs]: the same number for a column's bins, and for its levels."""
    stems = [
        f"{source} {name.rstrip(digits)}"
        for source, name in zip(rows.sources, rows.names, strict=True)
    ]
    return np.unique(stems, return_inverse=True)[1]


def _groups(rows: Matrix) -> np.ndarray | None:
    """[rows]: each pseudo-labelled row is a group of its own."""
    if rows.groups is None:
        return None
    return np.append(rows.groups, rows.groups.max() + 1 + np.arange(rows.pseudo_labelled))
