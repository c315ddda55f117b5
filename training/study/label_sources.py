"""Classifiers trained on manual, rule and model labels of the same images, and a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from befund.errors import BefundError
from befund.labeler import RULES
from training.classifier.data import TrainingImage
from training.evaluation.answers import run_labeler
from training.evaluation.bootstrap import Resampling
from training.evaluation.details import curves
from training.evaluation.document import Section, Table
from training.evaluation.scoring import Evaluation, score_labelers
from training.evaluation.statistics import AUC, SENSITIVITY, SPECIFICITY
from training.evaluation.tables import class_table, method_notes, reference_table, shown_mean
from training.metrics import Codes
from training.study.classifier_runs import ClassifierRun, ClassifierRuns
from training.study.cohort import is_enough
from training.study.image_labels import BY_IMAGE, BY_REPORT, ImageLabels
from training.study.labeler_runs import LabelerRuns
from training.study.outcome import Outcome, on_each_test_set

_TITLE = "Label sources"
_MANUAL, _RULES, _MODEL = "manual-labels", "rule-labels", "model-labels"


def manual_source(labels: ImageLabels) -> str:
    """Labels that were given to the images themselves come before those of their reports."""
    for source in (BY_IMAGE, BY_REPORT):
        if is_enough(labels.manual[source]):
            return source
    raise BefundError(
        "Too few images have manual labels for a training, a validation and a test split. They "
        "need a column for each finding, or the patient and the text of a gold report."
    )


def compare_label_sources(
    labels: ImageLabels,
    labelers: LabelerRuns,
    classifiers: ClassifierRuns,
    baseline: Path | None,
    resampling: Resampling,
) -> Outcome:
    source = manual_source(labels)
    manual = labels.manual[source]
    image_at = {image.path: image for part in vars(labels.cohort.images).values() for image in part}
    images = [image_at[image.path] for part in vars(manual).values() for image in part]
    texts = [image.text for image in images]
    regime, amount = labelers.best_regime, labels.cohort.amounts[-1]
    codes = {_RULES: run_labeler(labelers.rules, texts, labels.classes)} if labelers.rules else {}
    codes[_MODEL] = labelers.labels(regime, amount, "manual-images", texts)
    origins = {_MANUAL: source, _RULES: RULES, _MODEL: f"the labeler {regime}-{amount}"}

    labelled = {_MANUAL: manual.train + manual.validation}
    labelled |= {name: labels.from_labeler(images, own) for name, own in codes.items()}
    # Only the labels may differ, so an image that one source cannot label is left out of all.
    common = set.intersection(*({image.path for image in own} for own in labelled.values()))
    train, validation = (
        common & {i.path for i in part} for part in (manual.train, manual.validation)
    )
    scores = {
        name: classifiers.scores(
            ClassifierRun(name, _among(own, train), _among(own, validation), origins[name])
        )
        for name, own in labelled.items()
    }
    notes = [
        f"Each model is trained on the same {len(train):,} images. The manual labels are from "
        f"{source}, and the model labels from {origins[_MODEL]}.",
        *(classifiers.omitted[name] for name, own in scores.items() if own is None),
    ]
    if source == BY_REPORT:
        notes.append("The labeler learned from these very reports, which flatters its labels.")
    if baseline:
        scores["baseline"] = classifiers.scores_of_baseline(baseline)

    outcome = Outcome()
    pairs = [(later, earlier) for earlier, later in combinations(scores, 2)]
    for test, reference, answers, result in on_each_test_set(
        labels, scores, pairs, notes, resampling
    ):
        outcome.evaluations[test] = result
        roc, calibration = curves(reference, answers, result)
        title = f"{_TITLE}, {test}"
        outcome.headlines.append(
            Section(title, method_notes(result), _auc_tables(result), roc.pictures)
        )
        outcome.details.append(
            replace(calibration, title=f"{title}: calibration", tables=[reference_table(result)])
        )
    _add_label_quality(outcome, labels, source, codes, resampling)
    return outcome


def _among(images: Sequence[TrainingImage], paths: set[Path]) -> list[TrainingImage]:
    return [image for image in images if image.path in paths]


def _auc_tables(evaluation: Evaluation) -> list[Table]:
    columns = {name: scores[AUC] for name, scores in evaluation.models.items()}
    rows = [[name, shown_mean(own[AUC], True)] for name, own in evaluation.differences.items()]
    return [class_table(AUC, columns, evaluation), Table("Differences", ["", "AUC, mean"], rows)]


def _add_label_quality(
    outcome: Outcome,
    labels: ImageLabels,
    source: str,
    codes: Mapping[str, Codes],
    resampling: Resampling,
) -> None:
    """The labels themselves against the manual ones, on the test images, which come last."""
    reference = labels.reference(source)
    columns = [labels.classes.index(name) for name in reference.classes]
    answers = {name: own[-len(reference.cases) :, columns] for name, own in codes.items()}
    pairs = [(_MODEL, _RULES)] if _RULES in codes else []
    evaluation = score_labelers(reference, answers, None, pairs, resampling)
    scores = evaluation.models | evaluation.differences
    tables = [
        class_table(measure, {name: own[measure] for name, own in scores.items()}, evaluation)
        for measure in (SENSITIVITY, SPECIFICITY)
    ]
    outcome.evaluations["the labels of the test images"] = evaluation
    outcome.details.append(Section(f"{_TITLE}: the labels", method_notes(evaluation), tables))
