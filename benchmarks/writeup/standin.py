"""A generated stand-in for the competition's table, with each row's true probability.

A hidden coin picks clusters in three independent blocks of columns. Four pushes can override
the coin, and a few labels are then flipped. docs/method.md has the calibration.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from foldboard.features import writeup
from foldboard.features.encoders.letters import distinct_per_row

DEFAULT_ROWS = 200_000
TEST_SHARE = 7 / 9
PUBLISHED = pd.read_csv(Path(__file__).with_name("published.csv"), comment="#", index_col=0)

NORMALS = writeup.SOURCE_COLUMNS[:7]
FLOATS = writeup.SOURCE_COLUMNS[19:27]
LETTERS = [f"ch{i}" for i in range(10)]
BITS = ["f_29", "ch0", "ch2", "ch5"]
COUNTS = [*writeup.SOURCE_COLUMNS[7:19], "ch1", "ch3", "ch4", "ch6", "ch8", "ch9"]
CHUNK_ROWS = 32_768  # fits the processor's cache, and keeps memory flat

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class World:
    """The generator's parameters. The defaults are calibrated to the published figures."""

    seed: int = 2022
    clusters: int = 10  # a class, in each of the two mixtures
    heads: float = 0.48  # the pushes favour ones, and the real table has 48.6%
    slope_share: float = 0.95  # of f_28's unexplained variance, that the coin's slopes explain
    float_spread: float = 0.12  # of a float's variance, that lies between clusters
    float_shape: float = 0.7  # how far a cluster is from round
    count_trials: int = 14  # fewer trials leave more of a count's variance between clusters
    flips: float = 0.001
    crossing: float = 0.0  # weight of an interaction across the winners' two branches


def _published(names: list[str], statistic: str) -> np.ndarray:
    return PUBLISHED.loc[names, statistic].to_numpy()


def _centres(
    world: World, rng: np.random.Generator, names: list[str], spread: np.ndarray
) -> np.ndarray:
    """[2 * clusters, columns] in standard deviations; tails' clusters come first."""
    # The pushes already give their own columns the published correlation with the target.
    pushed = np.isin(names, [term for terms, *_ in writeup.INTERACTIONS.values() for term in terms])
    lean = np.where(pushed, 0, _published(names, "target_correlation"))
    scatter = rng.standard_normal((2, world.clusters, len(names)))
    scatter -= scatter.mean(axis=1, keepdims=True)
    scatter *= np.sqrt(np.maximum(spread - lean**2, 0.01)) / scatter.std(axis=(0, 1))
    return (scatter + np.array([-1, 1])[:, None, None] * lean).reshape(-1, len(names))


def _evidence(log_likelihoods: np.ndarray) -> np.ndarray:
    """[2 * clusters, rows] to the log odds of heads."""
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=0))
    tails, heads = likelihoods.reshape(2, -1, likelihoods.shape[1]).sum(axis=1) + 1e-300
    return np.log(heads / tails)


class _Levels:
    """A whole-number column with one distribution a cluster, drawn through a look-up table."""

    def __init__(self, chances: np.ndarray) -> None:
        grid = (np.arange(4096) + 0.5) / 4096
        cumulative = np.cumsum(chances, axis=1) / chances.sum(axis=1, keepdims=True)
        self.table = np.array([np.searchsorted(row, grid) for row in cumulative], np.int8)
        drawn = [np.bincount(row, minlength=chances.shape[1]) / 4096 for row in self.table]
        self.log_chances = np.log(np.maximum(drawn, 1e-30)).T  # [levels, clusters]

    def draw(self, rng: np.random.Generator, cluster: np.ndarray) -> np.ndarray:
        return self.table.take(cluster * 4096 + rng.integers(0, 4096, len(cluster), np.uint16))


class _Generator:
    def __init__(self, world: World) -> None:
        self.world = world
        rng = np.random.default_rng(world.seed)

        mean_slopes = _published(NORMALS, "f_28_correlation")
        unexplained = 1 - mean_slopes @ mean_slopes
        turn = rng.standard_normal(7)
        turn -= mean_slopes * (turn @ mean_slopes) / (mean_slopes @ mean_slopes)
        turn *= np.sqrt(unexplained * world.slope_share) / np.linalg.norm(turn)
        self.slopes = np.array([mean_slopes - turn, mean_slopes + turn])
        self.slope_noise = np.sqrt(unexplained * (1 - world.slope_share))

        self.centres = _centres(world, rng, FLOATS, np.full(8, world.float_spread))
        shapes = (
            np.eye(8) + world.float_shape * rng.standard_normal((2 * world.clusters, 8, 8)) / 8**0.5
        )
        within = np.square(shapes).sum(axis=2).mean(axis=0)
        self.shapes = shapes * np.sqrt((1 - world.float_spread) / within)[:, None]
        self.float_levels = {}
        for name, count in (("f_30", 3), ("ch7", 20)):
            tilt = _centres(world, rng, [name], np.array([world.float_spread]))
            chances = np.exp(tilt * np.linspace(-1.5, 1.5, count))
            for _ in range(20):  # both columns are uniform over all clusters
                chances /= chances.sum(axis=0)
                chances /= chances.sum(axis=1, keepdims=True)
            self.float_levels[name] = _Levels(chances)

        names = COUNTS + BITS
        mean, std = _published(names, "mean"), _published(names, "std")
        trials = np.where(np.isin(names, BITS), 1, world.count_trials)
        binomial = mean * (1 - mean / trials)
        spread = np.where(trials > 1, 1 - binomial / std**2, 0.15)
        rates = np.clip((mean + std * _centres(world, rng, names, spread)) / trials, 0.02, 0.98)
        self.count_levels = {}
        for name, tries, rate in zip(names, trials, rates.T, strict=True):
            chances = [np.polynomial.polynomial.polypow([1 - p, p], tries, 99) for p in rate]
            self.count_levels[name] = _Levels(np.array(chances))

    def draw(self, rng: np.random.Generator, rows: int) -> tuple[Columns, np.ndarray]:
        """The columns, and the log odds of heads given them."""
        coin = (rng.random(rows) < self.world.heads).astype(np.int64)
        columns: Columns = {}
        log_odds = np.full(rows, np.log(self.world.heads / (1 - self.world.heads)))
        for block in (self._slope_block, self._float_block, self._count_block):
            log_odds += block(rng, coin, columns)
        return columns, log_odds

    def _slope_block(self, rng: np.random.Generator, coin: np.ndarray, out: Columns) -> np.ndarray:
        normals = rng.standard_normal((7, len(coin)), np.float32)
        lines = self.slopes @ normals
        f_28 = np.choose(coin, lines) + self.slope_noise * rng.standard_normal(len(coin))
        out |= dict(zip(NORMALS, normals, strict=True))
        out["f_28"] = (f_28 * _published(["f_28"], "std")).astype(np.float32)
        return _evidence(-0.5 * ((f_28 - lines) / self.slope_noise) ** 2)

    def _float_block(self, rng: np.random.Generator, coin: np.ndarray, out: Columns) -> np.ndarray:
        cluster = self._cluster(rng, coin)
        scaled = rng.standard_normal((8, len(coin)))
        for k, (centre, shape) in enumerate(zip(self.centres, self.shapes, strict=True)):
            scaled[:, cluster == k] = shape @ scaled[:, cluster == k] + centre[:, None]
        floats = scaled.T * _published(FLOATS, "std") + _published(FLOATS, "mean")
        out |= dict(zip(FLOATS, floats.T.astype(np.float32), strict=True))
        fits = [
            -0.5 * np.square(np.linalg.inv(shape) @ (scaled - centre[:, None])).sum(axis=0)
            - np.linalg.slogdet(shape)[1]
            for centre, shape in zip(self.centres, self.shapes, strict=True)
        ]
        return _evidence(np.array(fits) + _draw_levels(rng, cluster, self.float_levels, out))

    def _count_block(self, rng: np.random.Generator, coin: np.ndarray, out: Columns) -> np.ndarray:
        return _evidence(_draw_levels(rng, self._cluster(rng, coin), self.count_levels, out))

    def _cluster(self, rng: np.random.Generator, coin: np.ndarray) -> np.ndarray:
        return coin * self.world.clusters + rng.integers(0, self.world.clusters, len(coin))


def _draw_levels(
    rng: np.random.Generator, cluster: np.ndarray, levels: dict[str, _Levels], out: Columns
) -> np.ndarray:
    """Draw the columns into `out`; return their log likelihood, [clusters, rows]."""
    out |= {name: column.draw(rng, cluster) for name, column in levels.items()}
    total = sum(column.log_chances.take(out[name], axis=0) for name, column in levels.items())
    return np.ascontiguousarray(np.transpose(total))


def _chunk(generator: _Generator, rng: np.random.Generator, rows: int) -> pd.DataFrame:
    world = generator.world
    columns, log_odds = generator.draw(rng, rows)
    letters = np.array([columns.pop(name) for name in LETTERS])
    text = (letters.T + ord("A")).astype(np.uint8).tobytes()
    strings = pa.Array.from_buffers(pa.binary(10), rows, [None, pa.py_buffer(text)])
    table = pd.DataFrame({**columns, "f_27": pd.array(strings.cast(pa.string()), dtype="str")})

    distinct = distinct_per_row(letters)
    pushes = (distinct >= 7).astype(np.int8) - (distinct <= 3)
    for name in writeup.INTERACTIONS:
        pushes += writeup.interaction(table, name)
    log_odds += world.crossing * columns["f_03"] * (columns["f_12"] - 3)
    chance = np.where(pushes == 0, 0.5 + 0.5 * np.tanh(log_odds / 2), pushes > 0)
    chance = world.flips + (1 - 2 * world.flips) * chance
    target = (rng.random(rows) < chance).astype(np.int8)
    return table[writeup.SOURCE_COLUMNS].assign(target=target, true_probability=chance)


def generate(rows: int, *, test: bool = False, world: World | None = None) -> pd.DataFrame:
    """`id`, `f_00`..`f_30`, `target` and `true_probability`.

    With `test`, the rows that go with a training table of `rows` rows.
    """
    generator = _Generator(world or World())
    rng = np.random.default_rng([generator.world.seed, test])
    first_id, rows = (rows, max(1, round(rows * TEST_SHARE))) if test else (0, rows)
    sizes = np.diff([*range(0, rows, CHUNK_ROWS), rows])
    table = pd.concat([_chunk(generator, rng, size) for size in sizes], ignore_index=True)
    table.insert(0, "id", np.arange(first_id, first_id + rows))
    return table
