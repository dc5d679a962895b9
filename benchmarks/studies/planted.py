"""Generated tables with known rules, or with none."""

import numpy as np
import pandas as pd
from scipy.special import expit

from foldboard.benchmarks.writeup import standin
from foldboard.features import writeup
from foldboard.features.rules import Operation, Rule

SHAPES = (lambda z: z, np.tanh, np.sin, lambda z: z**2 / 2, np.abs)


def planted_table(
    seed: int, rows: int, width: int, rule_count: int
) -> tuple[pd.DataFrame, np.ndarray, list[Rule]]:
    """A table, its 0/1 labels and its rules."""
    rng = np.random.default_rng(seed)
    table, logits, rules = planted_effects(rng, rows, width, rule_count)
    return table, (rng.random(rows) < expit(logits)).astype(np.int8), rules


def planted_effects(
    rng: np.random.Generator, rows: int, width: int, rule_count: int
) -> tuple[pd.DataFrame, np.ndarray, list[Rule]]:
    """Columns of mixed distributions and scales, each row's effect, and the rules in it.

    The effect is a sum of smooth functions of single columns and of the rules' steps.
    """
    draws = (
        rng.standard_normal,
        lambda n: rng.uniform(0.2, 3, n),
        lambda n: rng.lognormal(0, 0.5, n),
    )
    x = np.array([draws[rng.integers(3)](rows) for _ in range(width)])
    z = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
    logits = np.zeros(rows)
    for column in rng.choice(width, rng.integers(0, 9), replace=False):
        logits += rng.normal(0, 0.8) * SHAPES[rng.integers(len(SHAPES))](z[column].clip(-3, 3))
    scales = 10 ** rng.uniform(-2, 3, width)
    table = pd.DataFrame({f"x{i}": x[i] * scales[i] for i in range(width)})

    rules, unused = [], rng.permutation(width).tolist()
    forms: list[tuple[Operation, int]] = [("sum", 2), ("sum", 3), ("product", 2), ("ratio", 2)]
    for _ in range(rule_count):
        operation, size = forms[rng.integers(4)]
        columns = [unused.pop() for _ in range(size)]
        weights = rng.choice([-1, 1], size) * rng.uniform(0.6, 1.6, size) / scales[columns]
        rule = Rule(operation, [f"x{i}" for i in columns], weights.tolist())
        value = rule.value(table)
        rule.thresholds.append(float(np.quantile(value, rng.uniform(0.1, 0.9))))
        logits += rng.choice([-1, 1]) * rng.uniform(2, 4) * rule.step(value)
        rules.append(rule)
    return table, logits - np.median(logits), rules


def recovers(found: Rule, true: Rule, table: pd.DataFrame) -> bool:
    """The same columns, and a threshold that puts 97% of the rows on the same sides."""
    truth = true.step(true.value(table))
    agreements = [np.mean((found.value(table) > t) == truth) for t in found.thresholds]
    return set(found.columns) == set(true.columns) and any(max(a, 1 - a) > 0.97 for a in agreements)


def disguised_stand_in(rows: int, seed: int = 1) -> tuple[pd.DataFrame, list[Rule]]:
    """The stand-in with its columns renamed, reordered and some negated, and its three rules."""
    rng = np.random.default_rng(seed)
    table = standin.generate(rows)
    names = {old: f"c{i}" for i, old in enumerate(rng.permutation(writeup.SOURCE_COLUMNS))}
    signs = {old: int(rng.choice([-1, 1])) for old in writeup.RAW}
    disguised = pd.DataFrame(
        {new: table[old] * signs[old] if old in signs else table[old] for old, new in names.items()}
    )
    rules = [
        Rule("sum", [names[term] for term in terms], [signs[term] for term in terms], [low, high])
        for terms, low, high in writeup.INTERACTIONS.values()
    ]
    return disguised.assign(target=table["target"]), rules


def threshold_error(found: list[Rule], true: Rule) -> float:
    """How far the two thresholds are off; infinite unless the very expression was found."""
    for rule in found:
        for sign in (1, -1):
            weights = {
                name: sign * weight
                for name, weight in zip(rule.columns, rule.weights, strict=False)
            }
            if (
                weights == dict(zip(true.columns, true.weights, strict=True))
                and len(rule.thresholds) == 2
            ):
                return float(
                    np.abs(np.sort(np.multiply(rule.thresholds, sign)) - true.thresholds).max()
                )
    return float("inf")
