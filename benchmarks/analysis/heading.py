"""What every result file starts with: which data, and how it was run."""

import msgspec
import numpy as np

from foldboard.benchmarks.analysis.experiment import Experiment
from foldboard.benchmarks.data.dataset import Dataset
from foldboard.benchmarks.digests import digest
from foldboard.benchmarks.engine.fingerprints import versions
from foldboard.benchmarks.engine.jobs import FEATURE_LIBRARIES
from foldboard.benchmarks.options import Options
from foldboard.benchmarks.records import Data, Heading, RunSettings
from foldboard.benchmarks.scoring.metrics import metric_for
from foldboard.benchmarks.scoring.scorer import Scorer
from foldboard.models.registry import BUILT_IN, description_of


def describe_data(dataset: Dataset, added_kinds: dict[str, str]) -> Data:
    table, target = dataset.table, dataset.target
    labels = table.labels[: len(dataset.source_rows)]
    data = Data(
        name=dataset.name,
        stand_in=dataset.true_probabilities is not None,
        rows=len(labels),
        extra_rows=len(table.labels) - len(labels),
        target=target.name,
        classes=target.classes,
        class_rows=[],
        kinds=dataset.schema.kinds | added_kinds,
        left_out=dataset.left_out,
        giveaways=dataset.giveaways,
        notes=dataset.notes,
        identity=dataset.identity,
    )
    if target.task.has_classes:
        data.class_rows = np.bincount(labels, minlength=len(target.classes)).tolist()
    else:
        data.mean = float(labels.mean())
    if target.task.name == "binary":
        data.positive, data.positives = target.classes[1], data.class_rows[1]
    if (truth := dataset.true_probabilities) is not None and target.name == "target":
        by_auc = Scorer(
            table.task, metric_for(table.task, "auc"), labels, table.folds[: len(labels)]
        )
        data.best_possible_auc = by_auc.score(truth.reshape(-1, 1)).value
    return data


def describe_settings(dataset: Dataset, options: Options) -> RunSettings:
    return RunSettings(
        features=dataset.features,
        preset=options.preset,
        seed=options.seed,
        seeds=options.seeds,
        folds=len(dataset.split.names),
        split=dataset.split.description,
        in_time_order=dataset.table.in_time_order,
    )


def heading_of(experiment: Experiment, data: Data, settings: RunSettings) -> Heading:
    metric = experiment.scorer.metric
    setup = (
        experiment.runner.store.data_fingerprint.encode(),
        experiment.runner.store.installation.fingerprint.encode(),
        msgspec.json.encode([settings, metric.name]),
    )
    return Heading(
        task=experiment.table.task.name,
        metric=metric.name,
        metric_title=metric.title,
        higher_is_better=metric.higher_is_better,
        data=data,
        settings=settings,
        versions=library_versions(),
        setup=digest(setup),
    )


def library_versions() -> dict[str, str]:
    of_models = (name for model in BUILT_IN for name in description_of(model).libraries)
    return versions(tuple(dict.fromkeys([*FEATURE_LIBRARIES, *of_models])))
