"""Which row is recommended, and in what words."""

from functools import partial

import pytest
from boards import difference, row

from foldboard.benchmarks import records
from foldboard.benchmarks.reports.recommendation import recommend


@pytest.mark.parametrize("higher", [True, False])
def test_recommends_the_cheapest_row_that_is_not_worse(higher):
    sign = -1 if higher else 1
    rows = [
        row("slow", seconds=60),
        row("close", seconds=20, gap=(sign * 0.0001, 0.0001, "tied")),
        row("quick", seconds=2, gap=(sign * 0.01, 0.04, "unclear")),
        row("poor", seconds=0.1, gap=(sign * 0.2, 0.04, "worse")),
        records.BoardRow(name="broken", status="failed", seconds=0.0),
    ]
    advice = recommend(rows, "score", higher)
    assert (advice.best, advice.cheapest) == ("slow", "quick")
    assert advice.gives_up_at_most == pytest.approx(0.05)
    assert "cannot tell" in advice.text and "as much as 0.05" in advice.text
    assert "quick with --submit recommended" in advice.text
    assert "close ties with it" in recommend(rows[:2], "score", higher).text
    alone = recommend([rows[0], rows[3]], "score", higher)
    assert (alone.cheapest, alone.gives_up_at_most) == ("slow", 0)
    assert recommend(rows[4:], "score", higher) is None


def test_recommends_a_row_that_can_be_refitted_if_any_is_not_worse():
    tied = partial(row, gap=(-0.0001, 0.0001, "tied"))
    rows = [
        row("theirs", seconds=None),
        tied("ranks", seconds=1, blend="rank"),
        tied("mix", seconds=2, blend="weighted", weights={"theirs": 0.9, "ours": 0.1}),
    ]
    advice = recommend([*rows, tied("ours", seconds=5)], "AUC", True)
    assert (advice.best, advice.cheapest) == ("theirs", "ours")
    advice = recommend([*rows, row("ours", gap=(-0.1, 0.01, "worse"))], "AUC", True)
    assert advice.cheapest == "theirs"
    assert "--submit ours" in advice.text and "recommended" not in advice.text


@pytest.mark.parametrize("verdict", ["better", "unclear", "worse"])
def test_says_when_a_board_is_at_chance(verdict):
    vs_chance = records.Difference(**difference(0.02, 0.01, verdict))
    advice = recommend([row("a", 0.52)], "AUC", True, vs_chance=vs_chance)
    assert ("No row is clearly better" in advice.text) == (verdict != "better")
