"""Inside a worker process: enter a run, do its jobs, and leave nothing of it for the next."""

import errno
import os
import sys
import tempfile
import time
import traceback
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import joblib

from foldboard.benchmarks.data.table import Table
from foldboard.benchmarks.engine.fingerprints import PACKAGE
from foldboard.benchmarks.engine.jobs import Failure, Job, Outcome
from foldboard.benchmarks.limits import release_memory
from foldboard.benchmarks.usercode import importing
from foldboard.benchmarks.usercode.gathering import is_library
from foldboard.features.errors import InputError

REASON_LENGTH = 300  # characters; the log has the whole error

_given_variables = set(os.environ)
_modules_before_run: set[str] = set()


@dataclass(frozen=True)
class Surroundings:
    """What a process would inherit if it were started for this run."""

    folder: Path
    variables: dict[str, str]
    import_path: list[str]
    scratch: Path
    log: Path


def enter_run(run: Surroundings) -> None:
    _write_output_to(run.log)
    os.chdir(run.folder)
    sys.path[:] = run.import_path
    sys.path_importer_cache.clear()
    for name in _given_variables - run.variables.keys():
        os.environ.pop(name, None)
    _given_variables.update(run.variables)
    os.environ.update(run.variables | dict.fromkeys(["TMPDIR", "TEMP"], str(run.scratch)))
    tempfile.tempdir = str(run.scratch)
    _modules_before_run.update(sys.modules)


def leave_run() -> bool:
    """Let go of the run's table, code and folders. False if this process cannot serve another."""
    _table.cache_clear()
    importing.forget_all()
    _write_output_to(Path(os.devnull))
    os.chdir(PACKAGE)
    release_memory()
    return not _has_imported_users_files()


def execute(table_file: Path, job: Job, needed: list[Outcome]) -> Outcome | Failure:
    start = time.perf_counter()
    try:
        outcome = job.run(_table(table_file), needed)
    except InputError as error:
        return Failure(str(error), bad_input=True)
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        return Failure(_reason(error))
    outcome.seconds = time.perf_counter() - start
    release_memory()
    return outcome


@lru_cache(maxsize=1)
def _table(file: Path) -> Table:
    return joblib.load(file, mmap_mode="r")


def _reason(error: BaseException) -> str:
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return "the disk is full"
    name, lines = type(error).__name__, str(error).strip().splitlines()
    return f"{name}: {lines[0][:REASON_LENGTH]}" if lines else name


def _write_output_to(file: Path) -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    with file.open("ab") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)


def _has_imported_users_files() -> bool:
    """Whether a plug-in imported a file outside its snapshot, which could go stale."""
    ours = str(PACKAGE), tempfile.gettempdir()  # TensorFlow writes modules into the scratch folder
    for name in sys.modules.keys() - _modules_before_run:
        file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
        if isinstance(file, str) and not file.startswith(ours) and not is_library(file):
            return True
    return False
