"""Link the columns that depend on or interact with one another, and cut that graph in two."""

import numpy as np

from foldboard.features.matrix import LEFT, RIGHT, Matrix
from foldboard.features.targets import Targets
from foldboard.features.task import Task

CHANCE_Z = 3  # a link weaker than this is noise
EDGES_SHOWN = 80
CLEAN_CUT = 0.25  # the links across a cut, as a share of those inside its weaker side
SMALLEST_BLOCK = 4  # columns
BLOCK_SAMPLE_ROWS = 50_000
MOST_BLOCK_FEATURES = 400  # every pair is measured
LEAST_COLUMNS = 4  # to divide between two branches
MOST_OUTPUTS = 4  # interactions are measured for the commonest classes
RIDGE = 0.01  # keeps the linear model solvable where columns repeat


def find_branches(
    scores: dict[str, np.ndarray], targets: np.ndarray
) -> tuple[list[list[str]], list[tuple[str, str, float]]]:
    """The two branches' columns, and the strongest links. `targets` is [outputs, rows]."""
    names = list(scores)
    if len(names) < LEAST_COLUMNS:
        return [], []
    links = _links(np.array(list(scores.values()), np.float32).T, targets)
    side = _cut(links)
    branches = [[names[i] for i in np.flatnonzero(side == s)] for s in (side[0], not side[0])]
    strongest = np.argsort(-np.triu(links), axis=None)[:EDGES_SHOWN]
    pairs = zip(*np.unravel_index(strongest, links.shape), strict=True)
    edges = [(names[i], names[j], float(links[i, j])) for i, j in pairs if i < j and links[i, j]]
    return branches, edges


def find_blocks(rows: Matrix, task: Task, labels: np.ndarray) -> list[list[np.ndarray]]:
    """Each branch's features: as two blocks if these have next to no links, or else as one.

    A feature with no links, or that belongs to both branches, is in both blocks.
    """
    branches = [rows.branch(LEFT), rows.branch(RIGHT)]
    if len(rows.names) > MOST_BLOCK_FEATURES:
        return [[branch] for branch in branches]
    sample = slice(None, None, 1 + len(labels) // BLOCK_SAMPLE_ROWS)
    links = _links(rows.values[sample], Targets(task, labels[sample]).values)
    order = np.argsort(rows.sources, kind="stable")
    starts = np.flatnonzero(np.diff(rows.sources[order], prepend=-1))
    for axis in (0, 1):  # two columns are as linked as any two of their features
        links = np.maximum.reduceat(links.take(order, axis), starts, axis)
    np.fill_diagonal(links, 0)
    found = []
    for side, branch in zip((LEFT, RIGHT), branches, strict=True):
        own = rows.branches[order[starts]] == side
        linked = np.flatnonzero(own & links[:, own].any(axis=1))
        halves = _clean_halves(links[np.ix_(linked, linked)])
        blocks = [branch[~np.isin(rows.sources[branch], linked[~half])] for half in halves]
        found.append(blocks or [branch])
    return found


def _clean_halves(links: np.ndarray) -> list[np.ndarray]:
    """The two sides' masks where few links cross between them; else nothing."""
    if len(links) < 2 * SMALLEST_BLOCK:
        return []
    side = _cut(links)
    halves = [side == side[0], side != side[0]]
    inside = min(links[np.ix_(half, half)].sum() / 2 for half in halves)
    across = links[np.ix_(*halves)].sum()
    large = min(half.sum() for half in halves) >= SMALLEST_BLOCK
    return halves if large and across < CLEAN_CUT * inside else []


def _links(x: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """[columns, columns]: how far each pair's correlation or interaction is beyond chance.

    An interaction is how far the pair's product explains a linear model's errors.
    """
    x = (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-9)
    rows = len(x)
    gram = x.T @ x / rows
    interaction = np.zeros_like(gram)
    for target in targets[:MOST_OUTPUTS]:
        centred = (target - target.mean()).astype(np.float32)
        slopes = np.linalg.solve(gram + RIDGE * np.eye(len(gram)), x.T @ centred / rows)
        errors = centred - x @ slopes.astype(np.float32)
        explained = (x.T * (errors / (errors.std() + 1e-9))) @ x / rows
        interaction = np.maximum(interaction, np.abs(explained))
    links = np.maximum(np.hypot(gram, interaction) - CHANCE_Z / np.sqrt(rows), 0)
    np.fill_diagonal(links, 0)
    return links


def _cut(links: np.ndarray) -> np.ndarray:
    """Each column's side, by Newman's modularity: its leading eigenvector, then single moves."""
    degrees = links.sum(axis=0)
    surplus = links - np.outer(degrees, degrees) / max(degrees.sum(), 1e-12)
    side = np.where(np.linalg.eigh(surplus)[1][:, -1] >= 0, 1.0, -1.0)
    np.fill_diagonal(surplus, 0)
    pull = surplus @ side
    while (side * pull).min() < -1e-9:
        moved = int(np.argmin(side * pull))
        side[moved] *= -1
        pull += 2 * side[moved] * surplus[moved]
    for column in np.flatnonzero(degrees == 0):  # unlinked columns even out the sides
        side[column] = -1 if side.sum() - side[column] > 0 else 1
    return side > 0
