"""The result files, as types. docs/run-folder.md describes each field."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from foldboard.features.task import TaskName
from foldboard.models.contract import History

RESULT_FORMAT = 2

Status = Literal["ok", "failed", "skipped"]
Verdict = Literal["better", "worse", "tied", "unclear"]
Blend = Literal["weighted", "rank"]
FindingVerdict = Literal["holds", "does not hold", "inconclusive"]


class Identity(Struct, kw_only=True):
    """Enough to tell one table from another, without holding its rows."""

    origin: str  # a digest of the file's path; empty for a DataFrame
    labels: str  # a digest of the target's values
    columns: dict[str, str]  # a digest of each other column's


class Data(Struct, kw_only=True):
    name: str
    stand_in: bool
    rows: int  # without the extra rows
    extra_rows: int = 0
    target: str
    classes: list[str]  # as the user spells them, in the outputs' order; none for regression
    class_rows: list[int]
    positive: str | None = None  # of a binary task
    positives: int | None = None
    mean: float | None = None  # of a regression's target
    kinds: dict[str, str]
    left_out: dict[str, str]  # column to reason
    giveaways: dict[str, str]  # column to reason
    notes: list[str] = []
    best_possible_auc: float | None = None  # known only for the stand-in
    identity: Identity | None = None


class RunSettings(Struct, kw_only=True):
    features: str
    preset: str
    seed: int
    seeds: int
    folds: int
    split: str
    in_time_order: bool = False


class Heading(Struct, kw_only=True):
    """What every result file starts with."""

    format: int = RESULT_FORMAT
    task: TaskName
    metric: str
    metric_title: str  # such as AUC or log loss
    higher_is_better: bool
    data: Data
    settings: RunSettings
    versions: dict[str, str]
    setup: str  # equal in files that belong together


class Difference(Struct, kw_only=True):
    """One score minus another, in the metric's units; the verdict is about the first."""

    delta: float
    ci_low: float
    ci_high: float
    detectable: float  # the smallest gap that would have been confirmed
    margin: float = 0.0  # a smaller gap does not matter
    verdict: Verdict


class Comparison(Difference, kw_only=True):
    name: str
    against: str


class BoardRow(Struct, kw_only=True):
    name: str
    model: str = ""  # what it is, whatever its name and settings: lightgbm, mlp+pseudo, ensemble
    status: Status
    reason: str | None = None
    score: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    fold_scores: list[float] | None = None
    auc: float | UnsetType | None = UNSET  # the same again, when AUC is the metric
    fold_aucs: list[float] | UnsetType | None = UNSET
    seconds: float | None = None
    vs_best: Comparison | None = None
    threshold: float | UnsetType = UNSET  # from which a binary row says "positive"
    blend: Blend | UnsetType = UNSET
    weights: dict[str, float] | UnsetType = UNSET
    fold_weights: list[list[float]] | UnsetType = UNSET
    history: History | UnsetType = UNSET  # of a net's first fold
    pseudo_labelled: list[int] | UnsetType = UNSET  # rows, a fit
    chosen: list[list[str]] | UnsetType = UNSET  # by tuning in each fold, best first, to paste


class Recommendation(Struct, kw_only=True):
    best: str
    cheapest: str  # of the rows that are not worse; `--submit recommended` takes it
    gives_up_at_most: float  # in the metric's units
    text: str


class Change(Difference, kw_only=True):
    """A row's score now, minus its score in an earlier run."""

    name: str
    before: float
    after: float


class Changes(Struct, kw_only=True):
    against: str  # the earlier run's folder, or "the last run"
    rows: list[Change]


class Segment(Struct, kw_only=True):
    value: str
    size: int  # rows
    rows: list[BoardRow]  # best first; empty when the segment cannot be scored
    reason: str | None = None


class Segments(Struct, kw_only=True):
    column: str
    segments: list[Segment]


class Leaderboard(Heading, kw_only=True):
    recommendation: Recommendation | None = None
    rows: list[BoardRow]  # best first
    comparisons: list[Comparison]
    changes: Changes | None = None
    by: Segments | None = None
    files: list[str] = []  # the result files that this run wrote
    jobs_trained: int = 0


class AblationRow(Struct, kw_only=True):
    """The score without a group, minus the score with it."""

    model: str
    group: str
    delta: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    detectable: float | None = None
    verdict: Literal["helps", "hurts", "tied", "unclear", "failed", "skipped"]
    reason: str | None = None


class LadderStep(Struct, kw_only=True):
    model: str
    step: str
    score: float
    auc: float | UnsetType = UNSET
    ci_low: float
    ci_high: float


class Ablation(Heading, kw_only=True):
    rows: list[AblationRow]
    ladder: list[LadderStep]


class FoundRule(Struct, kw_only=True):
    fold: int
    expression: str
    family: str  # the same for a rule that two folds found with slightly different weights
    operation: str
    columns: list[str]
    weights: list[float]
    thresholds: list[float]
    steps: list[list[float]]  # the target's rate or mean [below, above] each threshold
    label: int | None = None  # of a multiclass task: the class whose rate `steps` gives
    folds: int | UnsetType = UNSET  # in the summary: how many found it


class FoundBranches(Struct, kw_only=True):
    fold: int
    groups: list[list[str]]
    edges: list[tuple[str, str, float]]


class Rules(Heading, kw_only=True):
    rules: list[FoundRule]
    branches: list[FoundBranches]
    summary: list[FoundRule]
    seconds: float


class Evidence(Struct, kw_only=True):
    """One comparison behind a finding: the first row's score minus the second's."""

    first: str
    second: str
    first_auc: float | None = None
    second_auc: float | None = None
    delta: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    detectable: float | None = None
    verdict: FindingVerdict
    reason: str | None = None  # why there is no difference
    failed: bool = False


class Finding(Struct, kw_only=True):
    number: int | None  # None for one that is not the write-up's
    text: str
    claim: str
    verdict: FindingVerdict
    comparisons: list[Evidence]


class Findings(Heading, kw_only=True):
    margin: float
    findings: list[Finding]


class SuiteResult(Struct, kw_only=True):
    """One row on one table."""

    name: str
    error: float  # the distance from a perfect score
    seconds: float | None
    published: bool = False


class SuiteTable(Struct, kw_only=True):
    name: str
    task: TaskName
    metric: str
    rows: int
    folds: int
    wall_seconds: float  # of its whole run, less any jobs that were stored
    results: list[SuiteResult]


class SuiteRow(Struct, kw_only=True):
    """One row over all the tables that it has a score on."""

    name: str
    published: bool
    tables: int
    mean_rank: float
    relative_error: float  # the median, as a multiple of each table's least error
    wins: int
    seconds: float | None
    ahead_of_best: int | None = None  # tables on which it beats the first row
    p_value: float | None = None  # against the first row, allowing for all pairs
    verdict: Literal["best", "better", "worse", "unclear"] = "best"


class Suite(Struct, kw_only=True):
    format: int = RESULT_FORMAT
    name: str
    fold: int | None  # the one that was scored; None for the mean of all
    rows: list[SuiteRow]  # by mean rank
    tables: list[SuiteTable]
    problems: list[str]
    versions: dict[str, str]


class RunRecords(Struct, kw_only=True):
    """The result files of one run, each under its file's stem."""

    leaderboard: Leaderboard | None = None
    rules: Rules | None = None
    ablation: Ablation | None = None
    findings: Findings | None = None
