"""Every score, and every resample of it, against scikit-learn."""

import numpy as np
import pytest
from sklearn import metrics

from befund.labels import CHEXPERT, ICU, STATES, State
from training.evaluation import bootstrap
from training.evaluation.bootstrap import Resampling, draw_counts
from training.evaluation.cases import Case, Reference, Scored
from training.evaluation.scoring import score_classifiers, score_labelers, without_refused
from training.evaluation.tables import summary
from training.metrics import NO_STATE, macro_f1, micro_f1

FEW = Resampling(resamples=100, seed=3)
BLANK, NEGATIVE, UNCERTAIN, POSITIVE = range(len(STATES))
OWNERS = np.random.default_rng(0).permutation(np.repeat(np.arange(30), np.arange(30) % 4 + 1))


def reference_of(states, owners=None):
    states = np.array(states, np.int8)
    owners = range(len(states)) if owners is None else owners
    cases = [Case(str(row), f"{owner:04}") for row, owner in enumerate(owners)]
    return Reference(cases, list("ABC"[: states.shape[1]]), states, has_patients=True)


def assert_as_in_a_loop(estimate, score):
    """`score` gets the rows of each resample, with all of a drawn patient's cases."""
    counts = np.hstack(list(draw_counts(30, FEW, 7))).astype(int)
    value, *drawn = (score(np.repeat(np.arange(len(OWNERS)), own[OWNERS])) for own in counts.T)
    expected = value, *np.percentile(drawn, [2.5, 97.5])
    assert (estimate.value, estimate.low, estimate.high) == pytest.approx(expected)
    assert estimate.low < estimate.high


def test_a_labelers_scores_and_intervals():
    rng = np.random.default_rng(1)
    wanted, other = rng.integers(4, size=(2, len(OWNERS), 2), dtype=np.int8)
    found = np.where(rng.random(wanted.shape) < 0.7, wanted, other)
    answers = {"a": found, "b": other}
    result = score_labelers(reference_of(wanted, OWNERS), answers, CHEXPERT, [("a", "b")], FEW)

    def f1(states, average, model=found):
        truth, given = np.isin(wanted, states), np.isin(model, states)
        return lambda rows: metrics.f1_score(truth[rows], given[rows], average=average)

    scores = result.models["a"]
    assert_as_in_a_loop(scores["mention F1"].mean, f1([NEGATIVE, UNCERTAIN, POSITIVE], "macro"))
    assert_as_in_a_loop(scores["negation F1"].micro, f1([NEGATIVE], "micro"))
    assert_as_in_a_loop(
        scores["uncertainty F1"].classes["B"], lambda rows: f1([UNCERTAIN], None)(rows)[1]
    )
    assert_as_in_a_loop(
        result.differences["a minus b"]["positive F1"].mean,
        lambda rows: f1([POSITIVE], "macro")(rows) - f1([POSITIVE], "macro", other)(rows),
    )
    truth, given = wanted[:, 0] >= UNCERTAIN, found[:, 0] >= UNCERTAIN
    for measure, side in (("sensitivity", True), ("specificity", False)):
        assert_as_in_a_loop(
            scores[measure].classes["A"],
            lambda rows, side=side: metrics.recall_score(truth[rows], given[rows], pos_label=side),
        )


def test_a_classifiers_scores_and_intervals_with_ties():
    rng = np.random.default_rng(2)
    wanted = rng.integers(4, size=(len(OWNERS), 2))
    truth = wanted >= UNCERTAIN
    found = (0.3 * truth + 0.7 * rng.random(truth.shape)).round(1)
    answers = {"a": Scored(found, [0.5, None])}
    scores = score_classifiers(reference_of(wanted, OWNERS), answers, [], FEW).models["a"]
    assert_as_in_a_loop(scores["AUC"].mean, lambda r: metrics.roc_auc_score(truth[r], found[r]))
    assert_as_in_a_loop(
        scores["Brier score"].classes["B"],
        lambda r: metrics.brier_score_loss(truth[r, 1], found[r, 1]),
    )
    sensitivity = scores["sensitivity"]
    assert sensitivity.classes["A"].value == metrics.recall_score(truth[:, 0], found[:, 0] >= 0.5)
    assert (sensitivity.classes["B"], sensitivity.classes_in_mean) == (None, 1)


def test_calibration_error_weighs_each_bin_by_its_images():
    reference = reference_of([[POSITIVE], [NEGATIVE], [NEGATIVE], [POSITIVE], [NO_STATE]])
    answers = {"a": Scored(np.array([[0.21], [0.22], [0.23], [1.0], [0.5]]), [None])}
    scores = score_classifiers(reference, answers, [], FEW).models["a"]
    assert scores["calibration error"].mean.value == pytest.approx(3 / 4 * (1 / 3 - 0.22))
    assert scores["AUC"].mean.value == 0.5


def test_a_finding_with_one_class_has_no_auc():
    reference = reference_of([[POSITIVE, NEGATIVE, POSITIVE], [NEGATIVE, NEGATIVE, POSITIVE]])
    answers = {"a": Scored(np.array([[0.9] * 3, [0.1] * 3]), [None] * 3)}
    auc = score_classifiers(reference, answers, [], FEW).models["a"]["AUC"]
    assert (auc.classes["B"], auc.classes["C"]) == (None, None)
    assert (auc.mean.value, auc.classes_in_mean) == (1, 1)


def test_a_class_never_found_is_zero_and_one_that_never_occurs_is_undefined():
    reference = reference_of([[POSITIVE, POSITIVE, BLANK]] * 2)
    found = np.array([[POSITIVE, BLANK, POSITIVE]] * 2, np.int8)
    result = score_labelers(reference, {"a": found}, CHEXPERT, [], FEW)
    scores = result.models["a"]["positive F1"]
    assert [own and own.value for own in scores.classes.values()] == [1, 0, None]
    assert (scores.mean.value, scores.micro.value) == (0.5, 0.5)
    rows = dict(summary(result).tables[0].rows)
    assert rows["positive F1, mean"] == "0.500 (0.500-0.500), 2 of 3 classes"
    assert rows["negation F1, mean"] == "N/A"


def test_a_refused_report_is_right_about_nothing():
    reference = reference_of([[POSITIVE], [POSITIVE], [BLANK], [BLANK]])
    found = np.array([[POSITIVE], [NO_STATE], [BLANK], [NO_STATE]], np.int8)
    result = score_labelers(reference, {"a": found}, CHEXPERT, [], FEW)
    assert [result.models["a"][m].mean.value for m in ("sensitivity", "specificity")] == [0.5, 0.5]
    assert "a refused 2 of 4 reports" in result.notes[0]


def test_an_image_that_one_model_refused_is_left_out_for_both():
    reference = reference_of([[POSITIVE], [NEGATIVE], [POSITIVE]])
    answers = {
        "a": Scored(np.array([[0.9], [0.2], [np.nan]]), [None]),
        "b": Scored(np.array([[0.8], [0.3], [0.1]]), [None]),
    }
    rest, scored = without_refused(reference, answers)
    assert scored["b"].probabilities.tolist() == [[0.8], [0.3]]
    assert rest.notes == ["1 of 3 images have no score, and are left out."]


def test_the_size_of_a_block_changes_no_interval(monkeypatch):
    wanted, found = np.random.default_rng(4).integers(4, size=(2, len(OWNERS), 2), dtype=np.int8)
    arguments = reference_of(wanted, OWNERS), {"a": found}, CHEXPERT, [], FEW
    whole = score_labelers(*arguments)
    monkeypatch.setattr(bootstrap, "_CELLS_PER_BLOCK", 100)
    assert score_labelers(*arguments) == whole


def test_a_resample_draws_as_many_patients_as_there_are():
    _, counts = draw_counts(50, Resampling(), 10_000)
    assert counts.shape == (50, 10_000)
    assert set(counts.sum(axis=0)) == {50}
    assert (counts == 0).mean() == pytest.approx((1 - 1 / 50) ** 50, abs=0.005)


def test_a_binary_label_set_has_one_task():
    yes, no = State.POSITIVE, State.NEGATIVE
    reference = [{"A": yes, "B": yes}, {"A": yes, "B": no}]
    predicted = [{"A": yes, "B": no}, {"A": yes, "B": no}]
    assert macro_f1(reference, predicted, ICU) == {"positive macro F1": 0.5}
    assert micro_f1(reference, predicted, ICU) == {"positive micro F1": 0.8}


def test_a_finding_that_one_model_lacks_stays_out_of_the_difference():
    reference = reference_of([[POSITIVE, POSITIVE], [NEGATIVE, NEGATIVE]])
    answers = {
        "a": Scored(np.array([[0.9, 0.1], [0.1, 0.9]]), [None, None]),
        "b": Scored(np.array([[0.5, np.nan], [0.5, np.nan]]), [None, None]),
    }
    result = score_classifiers(*without_refused(reference, answers), [("a", "b")], FEW)
    assert result.models["a"]["AUC"].mean.value == result.models["b"]["AUC"].mean.value == 0.5
    difference = result.differences["a minus b"]["AUC"]
    assert (difference.mean.value, difference.classes_in_mean) == (0.5, 1)
