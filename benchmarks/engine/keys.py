"""A job's key: a hash of everything that shapes its outcome."""

from dataclasses import fields

import numpy as np
import pandas as pd

from foldboard.benchmarks.data.table import Table
from foldboard.benchmarks.digests import content_digest, digest
from foldboard.benchmarks.engine.fingerprints import Installation, versions_that_matter
from foldboard.benchmarks.engine.jobs import Job

# Only users' code reads these. Adding a plug-in to a run must not train the other models again.
AS_TYPED_FIELDS = ("as_typed", "unlearnable", "test_as_typed")


class Keys:
    """Takes each input once, so that an edit during the run changes no key."""

    def __init__(self, table: Table, installation: Installation) -> None:
        self._installation = installation
        self._fields = {f.name: _field_digest(getattr(table, f.name)) for f in fields(table)}
        self._versions: dict[tuple[str, ...], str] = {}
        self._keys: dict[str, str] = {}

    def of(self, job: Job) -> str:
        text = repr(job)
        if text not in self._keys:
            parts = [
                text,
                self.table_fingerprint(test=job.reads_test, as_typed=_runs_user_code(job)),
                self._installation.shared_fingerprint,
                self._versions_of(job.libraries),
                *map(self.of, job.needs),
            ]
            adapters = map(self._installation.source, job.sources)
            self._keys[text] = digest([*map(str.encode, parts), *adapters])
        return self._keys[text]

    def taken(self) -> set[str]:
        """The keys of this run's jobs, and of all that they need."""
        return set(self._keys.values())

    def table_fingerprint(self, *, test: bool = False, as_typed: bool = False) -> str:
        return digest(
            content.encode()
            for name, content in self._fields.items()
            if (test or not name.startswith("test")) and (as_typed or name not in AS_TYPED_FIELDS)
        )

    def _versions_of(self, libraries: tuple[str, ...]) -> str:
        if libraries not in self._versions:
            self._versions[libraries] = repr(versions_that_matter(libraries))
        return self._versions[libraries]


def _runs_user_code(job: Job) -> bool:
    plan = getattr(job, "plan", None)
    own = (job.model and job.model.code) or (plan and plan.transformer)
    return bool(own) or any(map(_runs_user_code, job.needs))


def _field_digest(value: object) -> str:
    is_table = isinstance(value, pd.DataFrame | pd.Series | np.ndarray)
    return content_digest(value) if is_table else repr(value)
