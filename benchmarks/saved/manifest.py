"""saved/manifest.json, as types. A change to these needs a new format and a migration."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from foldboard.benchmarks.data.schema import Schema
from foldboard.benchmarks.data.target import Target
from foldboard.benchmarks.records import Identity
from foldboard.benchmarks.scoring.decisions import Decision
from foldboard.benchmarks.usercode.code import Code

MANIFEST = "saved/manifest.json"
MANIFEST_FORMAT = 3
ROW_NUMBER = "row"  # heads a submission when the table has no id


class RankScale(Struct, frozen=True):
    """Scores and their ranks from 0 to 1 among fixed rows. With none, a batch ranks itself."""

    scores: list[float] = []
    ranks: list[float] = []


class SavedFit(Struct, frozen=True, kw_only=True):
    seed: int
    settings: dict[str, Any]
    folder: Annotated[str, Meta(pattern=r"^saved/\w+$")]
    files: dict[Annotated[str, Meta(pattern=r"^\w[\w.-]*$")], str]  # name to checksum
    ranked: RankScale | None = None  # when a member is the mean of its fits' ranks


class SavedMember(Struct, frozen=True, kw_only=True):
    name: str
    weight: Annotated[float, Meta(gt=0)]
    adapter: str  # empty for a plug-in
    code: Code | None
    fits: Annotated[list[SavedFit], Meta(min_length=1)]
    ranked: RankScale | None = None  # when the row is the mean of its members' ranks


class SavedFunction(Struct, frozen=True, kw_only=True):
    """The user's feature function or transformer."""

    code: Code
    added: Schema | None  # None for a transformer, which each fit has its own copy of
    fillers: dict[str, bool | int | None] = {}  # for a column that it leaves out of some batches
    takes: Literal["as typed", "as read"] = "as typed"


class Layout(Struct, frozen=True, kw_only=True):
    """What a submission looks like."""

    id_header: str
    header: str  # of its one column of labels or numbers
    class_headers: dict[str, int] = {}  # of a column a class, in order, to the class's number
    labels: bool = False
    top: int = 1  # labels a row, the likeliest first


class TrainedOn(Struct, frozen=True, kw_only=True):
    name: str
    rows: int
    identity: Identity


class Manifest(Struct, frozen=True, kw_only=True):
    format: int = MANIFEST_FORMAT
    name: str  # of the leaderboard's row
    data: TrainedOn | None
    target: Target
    id_column: str | None
    schema: Schema  # of the columns that models learn from
    full_schema: Schema | None  # of all columns, where users' code reads them
    function: SavedFunction | None
    members: Annotated[list[SavedMember], Meta(min_length=1)]
    averages: Literal["margins", "predictions"]  # of its members
    decision: Decision
    layout: Layout
    versions: dict[str, str]
    checksum: str = ""  # of the rest, so that an edit cannot change scores unnoticed
