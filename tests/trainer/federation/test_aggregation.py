import numpy as np
import pytest

from trainer.federation.aggregation import RULES, Update, shares
from trainer.federation.merging import GUARDED, merge, shortfall


def updates(*rows, examples=None):
    counts = examples or [1] * len(rows)
    return [Update({"w": np.array(row, np.float32)}, count) for row, count in zip(rows, counts, strict=True)]


def guarded(given, screen=lambda weights: ""):
    start = {"w": np.zeros_like(given[0].delta["w"])}
    merged = merge(GUARDED, start, dict(zip("abcde", given, strict=False)), screen)
    return next(merged.changes)["w"], merged


@pytest.mark.parametrize(
    ("rule", "expected"), [("mean", 22.8), ("weighted", 61.4), ("fedprox", 61.4), ("median", 4), ("trimmed", 13 / 3)]
)
def test_each_rule_gives_its_textbook_value(rule, expected):
    given = updates([1], [2], [4], [7], [100], examples=[1, 1, 1, 1, 6])
    assert RULES[rule](given)["w"] == pytest.approx([expected])


def test_the_median_of_an_even_number_is_the_mean_of_the_middle_two():
    assert RULES["median"](updates([1], [2], [4], [9]))["w"] == [3]


def test_the_guarded_rule_averages_agreement_and_keeps_a_lone_lesson_whole():
    change, _ = guarded(updates([1, 0], [1, 0], [1, 0], [1, 0], [0, 1]))
    assert change == pytest.approx([1, 1])


def test_neither_scale_nor_a_claim_of_many_examples_buys_weight():
    change, _ = guarded(updates([1, 0], [1, 0], [1, 0], [1, 0], [0, 100], examples=[1, 1, 1, 1, 10**9]))
    assert change == pytest.approx([1, 2])


def test_an_update_that_fails_screening_has_no_part_in_the_change():
    change, merged = guarded(updates([1, 0], [0, -1]), lambda weights: "harmful" if weights["w"][1] < 0 else "")
    assert (list(change), merged.rejections) == ([1, 0], {"b": "harmful"})


def test_shares_of_a_large_model_follow_its_true_cosines():
    first, second = np.random.default_rng(0).normal(size=(2, 300_000))
    assert shares(updates(first, first, second)) == pytest.approx([0.5, 0.5, 1], abs=0.03)


def test_a_gain_in_one_class_does_not_hide_the_loss_of_another():
    assert "from 1.000 to 0.900" in shortfall({"a": 0.9, "b": 1}, {"a": 1, "b": 0.5})
    assert not shortfall({"a": 0.995, "b": 1}, {"a": 1, "b": 1})
