"""What every command that trains starts with: a held folder, a dataset and a runner."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foldboard.benchmarks.analysis.experiment import Experiment
from foldboard.benchmarks.data import dataset as datasets
from foldboard.benchmarks.data.roles import assign_roles
from foldboard.benchmarks.data.sources import locate
from foldboard.benchmarks.engine.folder import RunFolder
from foldboard.benchmarks.engine.pool import Pool, local_pool
from foldboard.benchmarks.engine.runner import Runner
from foldboard.benchmarks.engine.store import Store, digest, installation_fingerprint, versions
from foldboard.benchmarks.options import Options
from foldboard.benchmarks.reports.progress import Messages, account


@dataclass(frozen=True)
class Session:
    experiment: Experiment
    folder: RunFolder
    note: Callable[[str], None]


@contextmanager
def open_session(options: Options, *, with_test: bool, writes: list[str]) -> Iterator[Session]:
    """`writes` names the files that the command will write, so that a clash is refused first."""
    sources = locate(options)
    roles = assign_roles(sources, options)
    folder = RunFolder(Path(options.out or Path("results", "runs", sources.name)).expanduser())
    folder.check_free(writes)
    with closing(Messages(quiet=options.quiet)) as messages:
        dataset = datasets.load(sources, roles, options, with_test=with_test)

        def open_pool() -> Pool:
            if options.scheduler is None:
                return local_pool(
                    dataset.table, folder.scratch, folder.log, options.jobs, options.time_limit
                )
            from foldboard.benchmarks.engine.cluster import ClusterPool

            return ClusterPool(dataset.table, options.scheduler, options.time_limit)

        messages.show(account(dataset))
        with folder.held(messages.note):
            runner = Runner(Store(folder, dataset.table), open_pool, messages.progress)
            with closing(runner):
                yield Session(Experiment(dataset, options, runner), folder, messages.note)


def describe(experiment: Experiment) -> dict[str, Any]:
    """The heading of every result file: which data, and how it was run."""
    dataset, options = experiment.dataset, experiment.options
    truth = dataset.true_probabilities
    settings = {
        "features": dataset.features,
        "preset": options.preset,
        "seed": options.seed,
        "seeds": options.seeds,
        "folds": len(dataset.split.names),
        "split": dataset.split.description,
    }
    parts = (experiment.runner.store.data_fingerprint, installation_fingerprint(), str(settings))
    return {
        "data": {
            "name": dataset.name,
            "stand_in": truth is not None,
            "rows": len(dataset.table.labels),
            "positives": int(dataset.table.labels.sum()),
            "target": dataset.schema.target,
            "positive": dataset.schema.labels.positive,
            "kinds": dataset.schema.kinds,
            "left_out": dataset.left_out,
            "giveaways": dataset.giveaways,
            "best_possible_auc": None if truth is None else experiment.scorer.score(truth).auc,
        },
        "settings": settings,
        "versions": versions(),
        "setup": digest(part.encode() for part in parts),  # equal in files that belong together
    }
