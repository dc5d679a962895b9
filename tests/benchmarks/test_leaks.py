"""Rows that would leak into each other never meet across a fold, and honest rows are left alone."""

import numpy as np
import pandas as pd
import pytest
from helpers import load, mixed_table

from foldboard.benchmarks.data.table import INNER_FOLDS, Part
from foldboard.features.errors import InputError

TASKS = ["binary", "multiclass", "regression"]


def random_labels(rng, rows, task):
    return {
        "binary": rng.integers(0, 2, rows),
        "multiclass": rng.choice(list("abcd"), rows),
        "regression": rng.lognormal(size=rows).round(4),
    }[task]


def noise(rows, task="binary", seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 6)).round(4)).add_prefix("x")
    return table.assign(y=random_labels(rng, rows, task))


def owners(count, each):
    return np.random.default_rng(1).permutation(np.repeat(np.arange(count), each))


def customers(count=300, each=3, task="binary"):
    """Unrelated rows, and one random label a customer."""
    owner = owners(count, each)
    table = noise(len(owner)).assign(y=noise(count, task, seed=2)["y"].to_numpy()[owner])
    return table.assign(customer=[f"C{i:05}" for i in owner]), owner


def days(offsets):
    return pd.Timestamp("2024-01-01") + pd.to_timedelta(offsets, "D")


def parts(data):
    folds = range(len(data.split.names))
    return [Part(fold, inner) for fold in folds for inner in (None, *range(INNER_FOLDS))]


def leaks(data, owner):
    """Whether any part trains on an owner that it scores."""
    table = data.table
    return any(
        np.isin(owner[table.training_rows(part)], owner[table.scored_rows(part)]).any()
        for part in parts(data)
    )


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(("count", "each"), [(300, 3), (150, 2), (40, 30)])
def test_customers_that_share_a_label_are_the_group(task, count, each):
    table, owner = customers(count, each, task)
    data = load(table)
    assert not leaks(data, owner)
    assert data.left_out == {"customer": "the groups"}
    assert "same customer" in data.notes[0]
    assert len(np.unique(data.units)) == count
    assert leaks(load(table, group="none"), owner)


@pytest.mark.parametrize("name", ["id", "customer_id", "who"])
@pytest.mark.parametrize("in_order", [False, True])
def test_a_customer_may_be_a_whole_number(name, in_order):
    table, owner = customers()
    table = table.drop(columns="customer").assign(**{name: owner})
    table = table.sort_values(name) if in_order else table
    assert not leaks(load(table), table[name].to_numpy())


def test_customers_whose_labels_are_noisy_or_who_include_guests_are_the_group():
    table, owner = customers(500, 4)
    rng = np.random.default_rng(3)
    assert not leaks(load(table.assign(y=table["y"] ^ (rng.random(2000) < 0.15))), owner)
    guest = rng.random(2000) < 0.3
    data = load(table.assign(customer=table["customer"].mask(guest, "guest")))
    assert not leaks(data, np.where(guest, 500 + np.arange(2000), owner))
    assert np.ptp(np.bincount(data.table.folds)) < 50


def test_a_strong_code_of_many_values_is_no_group():
    rng = np.random.default_rng(0)
    code = rng.integers(0, 500, 4000)
    labels = rng.random(4000) < rng.beta(0.3, 0.3, 500)[code]
    assert load(noise(4000).assign(code=code, y=labels)).units is None


def test_customers_that_later_rows_have_too_are_a_feature():
    table, owner = customers()
    for options in ({"test": table.drop(columns="y")}, {"time": True}):
        data = load(table, **options)
        assert data.units is None
        assert "customer" in data.table.rows
    strangers = table.drop(columns="y").assign(customer="D" + table["customer"])
    assert not leaks(load(table, test=strangers), owner)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(("name", "levels"), [("city", 12), ("store_id", 60), ("score", 400)])
def test_a_strong_column_is_no_group(task, name, levels):
    rng = np.random.default_rng(0)
    level = rng.integers(0, levels, 1500)
    effect = np.linspace(-9, 9, levels) if name == "score" else rng.normal(0, 4, levels)
    margin = effect[level] + rng.logistic(size=1500)
    labels = {
        "binary": margin > 0,
        "multiclass": np.digitize(margin, [-2, 2]),
        "regression": margin,
    }
    cells = level if name == "score" else [f"S{i:03}" for i in level]
    data = load(noise(1500).assign(**{name: cells}, y=labels[task]))
    assert (data.units, data.left_out, data.notes) == (None, {}, [])


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "change", ["jitter", "three jitters", "all jitter", "stamp", "visit", "any cell"]
)
def test_near_copies_stay_in_one_fold(task, change):
    rng, owner = np.random.default_rng(4), owners(300, 2)
    table = noise(300, task).iloc[owner].reset_index(drop=True)
    if "jitter" in change:
        names = list(table)[: {"jitter": 1, "three jitters": 3, "all jitter": 6}[change]]
        table[names] += rng.normal(0, 1e-3, (600, len(names)))
    elif change == "any cell":
        table.iloc[:, :6] += np.eye(6)[rng.integers(0, 6, 600)] * (np.arange(600) % 2)[:, None]
    else:
        table["more"] = days(rng.random(600) * 99) if change == "stamp" else rng.integers(0, 3, 600)
    data = load(table)
    assert (pd.Series(data.table.folds).groupby(owner).nunique() == 1).mean() > 0.9
    assert change in ("any cell", "all jitter") or not leaks(data, owner)
    assert not data.left_out


@pytest.mark.parametrize(("positives", "times"), [(40, 50), (8, 200)])
def test_oversampled_rows_count_once(positives, times):
    owner = np.append(np.repeat(np.arange(positives), times), positives + np.arange(1500))
    data = load(noise(positives + 1500).iloc[owner].assign(y=owner < positives))
    assert not leaks(data, owner)
    assert len(np.unique(data.units[owner < positives])) == positives
    assert not data.giveaways


def test_guards_find_what_a_sample_of_a_large_table_shows():
    owner = owners(20_000, 2)
    rng = np.random.default_rng(5)
    table = noise(20_000).iloc[owner].assign(x0=rng.normal(size=40_000))
    assert pd.Series(load(table).table.folds).groupby(owner).nunique().max() == 1
    assert "customer" in load(customers(20_000, 2)[0]).left_out


def test_folds_do_not_depend_on_the_features():
    table = mixed_table(300).assign(code=np.arange(300) % 7)
    table = pd.concat([table, table[:5]]).assign(name=[f"Mr. {chr(900 + i)}" for i in range(305)])
    table = table.sample(frac=1, random_state=0)
    folds = load(table).table.folds
    for other in (
        load(table, kind={"name": "category", "code": "category"}),
        load(table, drop=["size", "weight", "joined"]),
        load(table.assign(square=table["size"] ** 2)),
    ):
        np.testing.assert_array_equal(other.table.folds, folds)


@pytest.mark.parametrize("sites", [3, 4])
def test_a_few_groups_give_as_many_folds(sites):
    site = np.arange(300) % sites
    data = load(noise(300).assign(site=site), group="site")
    assert len(data.split.names) == sites
    assert f"allow {sites} folds" in data.notes[0]
    assert not leaks(data, site)


def test_groups_of_one_class_share_a_fold_with_the_other():
    site = np.arange(360) % 6
    data = load(noise(360).assign(site=site, y=site < 3), group="site")
    assert pd.crosstab(data.table.folds, data.table.labels).to_numpy().tolist() == [[60, 60]] * 3
    with pytest.raises(InputError, match="Too few groups hold each class"):
        load(noise(360).assign(site=site, y=site < 1), group="site")


def test_a_copy_across_two_sites_does_not_merge_them():
    owner = np.append(np.arange(300), 0)
    data = load(noise(300).iloc[owner].assign(site=np.append(np.arange(300) % 5, 1)), group="site")
    assert len(data.split.names) == 5
    assert 300 not in data.table.training_rows(Part(int(data.table.folds[0])))


@pytest.mark.parametrize("task", TASKS)
def test_later_test_dates_put_the_folds_in_time_order(task):
    day = np.random.default_rng(0).integers(0, 200, 500)
    table = noise(500, task).assign(day=days(day))
    later = table.drop(columns="y").assign(day=days(day + 200))
    data = load(table, test=later)
    assert "time order" in data.notes[0]
    for part in parts(data):
        assert day[data.table.training_rows(part)].max() < day[data.table.scored_rows(part)].min()
    assert not load(table, test=later, time="none").table.in_time_order
    assert not load(table, test=later.assign(day=days(day + 100))).table.in_time_order


def test_drift_gets_a_note():
    day = np.random.default_rng(0).integers(0, 200, 800)
    table = noise(800).assign(day=days(day))
    signal = table["x0"] + table["x1"] * np.where(day < 120, 1, -1)
    assert "x1 drifts with day" in load(table.assign(y=signal > 0)).notes[0]
    assert not load(table.assign(y=table["x0"] + table["x1"] > 0)).notes


def test_a_late_copy_stays_late_and_its_original_does_not_train_it():
    owner = np.append(np.arange(299), 0)
    data = load(noise(299).iloc[owner], time=True)
    assert data.table.folds[-1] == 4
    assert not leaks(data, owner)
    for part in parts(data):
        assert data.table.training_rows(part).max() < data.table.scored_rows(part).min()


def test_time_and_group_go_together():
    visitor = np.arange(600) // 4 + np.random.default_rng(0).integers(0, 15, 600)
    data = load(noise(600).assign(visitor=visitor), time=True, group="visitor")
    assert data.table.in_time_order
    assert not leaks(data, visitor)


@pytest.mark.parametrize("task", TASKS)
def test_with_own_folds_no_training_depends_on_the_scored_labels(task):
    owner = owners(200, 3)
    folds = np.arange(600) % 4 - 1
    table = noise(200, task).iloc[owner].assign(customer=owner, fold=folds)
    labels = table["y"].to_numpy(copy=True)
    labels[folds == 0] = np.random.default_rng(0).permutation(labels[folds == 0])
    first, second = (
        load(each, fold_column="fold").table for each in (table, table.assign(y=labels))
    )
    assert list(first.rows) == list(second.rows)
    for part in (Part(0), Part(0, 1)):
        np.testing.assert_array_equal(first.training_rows(part), second.training_rows(part))
        np.testing.assert_array_equal(first.training(part).groups, second.training(part).groups)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("as_fold", [False, True])
def test_extra_rows_train_every_fold_but_that_of_their_copy(task, as_fold):
    rows = noise(400, task)
    extra = pd.concat([rows[300:], rows[:50], rows[50:100].assign(x0=0.5)])
    owner = np.concatenate([np.arange(400), np.arange(100)])
    if as_fold:
        folds = np.append(np.arange(300) % 5, np.full(200, -1))
        data = load(pd.concat([rows[:300], extra]).assign(fold=folds), fold_column="fold")
    else:
        data = load(rows[:300].assign(id=range(300)), extra=extra.iloc[:, ::-1])
        np.testing.assert_array_equal(data.table.folds[:300], load(rows[:300]).table.folds)
    table = data.table
    np.testing.assert_array_equal(table.labels[400:], table.labels[:100])
    assert not leaks(data, owner)
    assert all(table.scored_rows(part).max() < 300 for part in parts(data))
    assert sum((table.training_rows(Part(k)) >= 300).sum() for k in range(5)) == 100 * 5 + 100 * 4
    assert table.training_rows(Part(0), with_extra=False).max() < 300


def test_extra_rows_keep_to_the_groups_and_to_time():
    table = noise(600).assign(site=np.arange(600) % 10, day=days(np.arange(600) * 7 % 200))
    assert not leaks(load(table[:400], extra=table[400:], group="site"), table["site"].to_numpy())
    data = load(table[:400], extra=table[400:], time="day")
    for part in parts(data):
        trained, scored = data.table.training_rows(part), data.table.scored_rows(part)
        assert trained.max() >= 400
        assert table["day"][trained].max() < table["day"][scored].min()


def test_extra_labels_that_are_spelt_otherwise_are_refused():
    with pytest.raises(InputError, match="labels that the main table lacks: 'yes'"):
        load(noise(100), extra=noise(100).assign(y="yes"))
