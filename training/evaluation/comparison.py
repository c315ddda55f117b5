"""Open the models that the user named, and compare them on the reference."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from befund import Classifier, Labeler
from befund.bundle import open_bundle
from befund.cards import DEMO_NOTICE
from befund.errors import BefundError
from befund.labeler import RULES
from befund.labels import CHEXPERT, LabelSet
from befund.runtime import Device
from befund.tables.columns import ColumnChoice, key
from training.evaluation.answer_tables import findings_in, labels_from, scores_from
from training.evaluation.answers import run_classifier, run_labeler
from training.evaluation.bootstrap import Resampling
from training.evaluation.cases import Reference
from training.evaluation.details import classifier_details, labeler_details
from training.evaluation.document import Section
from training.evaluation.reference import Selection, reference_in
from training.evaluation.scoring import (
    Evaluation,
    Pair,
    score_classifiers,
    score_labelers,
    without_refused,
)
from training.evaluation.sheets import Sheet, read_sheet

SHIPPED = "shipped"
Model = Labeler | Classifier | Sheet


@dataclass(frozen=True)
class Comparison:
    evaluation: Evaluation
    # The figures, confusion matrices and worst errors, which only the HTML report needs.
    details: Callable[[], list[Section]]


def open_model(
    name: str, label_set: LabelSet | None, phrases: Path | None, device: Device
) -> Model:
    if name == RULES:
        return Labeler(RULES, label_set=label_set, phrases=phrases)
    if name == SHIPPED:
        return Labeler(label_set=label_set, device=device)
    path = Path(name)
    if path.is_file():
        return read_sheet(path, ColumnChoice(), (label_set or CHEXPERT).classes)
    if not path.is_dir():
        raise BefundError(f"The model {name!r} is no bundle, no table, `rules` or `{SHIPPED}`.")
    if open_bundle(path).card.kind == "classifier":
        return Classifier(path, device=device)
    return Labeler(path, label_set=label_set, device=device)


def compare(
    path: Path,
    selection: Selection,
    models: Mapping[str, Model],
    label_set: LabelSet | None,
    resampling: Resampling,
) -> Comparison:
    """Each model after the first is also scored by its difference from the first."""
    first, *others = models
    pairs = [(other, first) for other in others]
    findings = [_findings_of(model, label_set or CHEXPERT) for model in models.values()]
    if all(findings):
        return _compare_classifiers(path, selection, models, findings, pairs, resampling)
    if any(findings):
        raise BefundError("One model labels reports and another scores images. Give one kind.")
    own_sets = [model.label_set for model in models.values() if isinstance(model, Labeler)]
    if any(own != own_sets[0] for own in own_sets):
        names = [own.name for own in own_sets]
        raise BefundError(f"The label sets differ: {names}. Name the one to use with --label-set.")
    classes = own_sets[0] if own_sets else label_set or CHEXPERT
    sheet = read_sheet(path, selection.columns, classes.classes, to_label=bool(own_sets))
    reference = reference_in(sheet, selection, classes, of_images=False)
    _note_demos(reference, models)
    # Tables come first, so that a fault in one shows before a model has run.
    tables = {
        name: labels_from(model, reference, classes, selection.columns)
        for name, model in models.items()
        if isinstance(model, Sheet)
    }
    texts = [case.text for case in reference.cases]
    answers = {
        name: run_labeler(model, texts, reference.classes)
        if isinstance(model, Labeler)
        else tables[name]
        for name, model in models.items()
    }
    evaluation = score_labelers(reference, answers, classes, pairs, resampling)
    return Comparison(evaluation, lambda: labeler_details(reference, answers, classes))


def _findings_of(model: Model, label_set: LabelSet) -> Sequence[str]:
    if isinstance(model, Sheet):
        return findings_in(model, label_set)
    return model.findings if isinstance(model, Classifier) else ()


def _compare_classifiers(
    path: Path,
    selection: Selection,
    models: Mapping[str, Model],
    findings: Sequence[Sequence[str]],
    pairs: Sequence[Pair],
    resampling: Resampling,
) -> Comparison:
    by_key = {key(name): name for own in reversed(findings) for name in own}
    shared = [name for name in findings[0] if all(key(name) in map(key, own) for own in findings)]
    if not shared:
        raise BefundError(f"The models share none of their findings: {list(by_key.values())}.")
    sheet = read_sheet(path, selection.columns, shared)
    label_set = LabelSet(name="findings", classes=tuple(dict.fromkeys(shared)))
    whole = reference_in(sheet, selection, label_set, of_images=True)
    if unshared := [name for name in by_key.values() if name not in shared]:
        whole.notes.append(f"Not scored, as not every model has them: {', '.join(unshared)}.")
    _note_demos(whole, models)
    tables = {
        name: scores_from(model, whole, selection.columns)
        for name, model in models.items()
        if isinstance(model, Sheet)
    }
    images = [case.image for case in whole.cases if case.image]
    scored = {
        name: run_classifier(model.classify, images, whole.classes)
        if isinstance(model, Classifier)
        else tables[name]
        for name, model in models.items()
    }
    reference, answers = without_refused(whole, scored)
    evaluation = score_classifiers(reference, answers, pairs, resampling)
    return Comparison(evaluation, lambda: classifier_details(reference, answers, evaluation))


def _note_demos(reference: Reference, models: Mapping[str, Model]) -> None:
    for name, model in models.items():
        if DEMO_NOTICE in model.rows[0].cells if isinstance(model, Sheet) else model.is_demo:
            reference.notes.append(f"{name}: {DEMO_NOTICE}")
