"""The labels that a study's images can have, and the test sets that the manual ones give."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from befund.errors import BefundError
from befund.labels import STATES, State
from befund.tables.columns import key
from training.classifier.data import TrainingImage
from training.evaluation.cases import Case, Reference, Scored
from training.labeler.data import TrainingReport
from training.metrics import NO_STATE, Codes, Labels, encode
from training.splits import Split
from training.study.cohort import Cohort, can_be_scored
from training.study.images import StudyImage
from training.study.recipe import Settings

BY_REPORT = "gold reports"
BY_IMAGE = "the image table"
_STATE_OF = {1.0: State.POSITIVE, 0.0: State.NEGATIVE}


class ImageLabels:
    def __init__(self, cohort: Cohort, settings: Settings) -> None:
        self.cohort, self.recipe = cohort, settings.classifier
        self.classes = settings.label_set.classes
        if unknown := [name for name in self.recipe.findings if name not in self.classes]:
            raise BefundError(f"The label set has no class {unknown[0]!r} for the classifier.")
        parts = list(zip(vars(cohort.images).values(), vars(cohort.gold).values(), strict=True))
        # By where they come from.
        self.manual = {
            BY_REPORT: Split(*(self.from_gold(images, reports) for images, reports in parts)),
            BY_IMAGE: Split(*(self._with((i, i.labels) for i in images) for images, _ in parts)),
        }
        self.tests = {
            n: split.test for n, split in self.manual.items() if can_be_scored(split.test)
        }
        paths = (image.path for images in self.tests.values() for image in images)
        self.test_images: list[Path] = list(dict.fromkeys(paths))

    def from_gold(
        self, images: Sequence[StudyImage], reports: Sequence[TrainingReport]
    ) -> list[TrainingImage]:
        """An image is gold if a gold report has its patient and its text."""
        labels = {(report.patient, key(report.text)): report.labels for report in reports}
        patients = {report.patient for report in reports}
        return self._with(
            (image, labels.get((image.patient, key(image.text))))
            for image in images
            if image.patient in patients
        )

    def from_labeler(self, images: Sequence[StudyImage], codes: Codes) -> list[TrainingImage]:
        """An image whose report the labeler refused is left out."""
        return self._with(
            (image, {name: STATES[code] for name, code in zip(self.classes, own, strict=True)})
            for image, own in zip(images, codes.tolist(), strict=True)
            if NO_STATE not in own
        )

    def _with(self, labelled: Iterable[tuple[StudyImage, Labels | None]]) -> list[TrainingImage]:
        findings, target_of = self.recipe.findings, self.recipe.target_of
        return [
            TrainingImage(i.id, i.path, i.patient, tuple(target_of(labels[f]) for f in findings))
            for i, labels in labelled
            if labels
        ]

    def reference(self, test: str) -> Reference:
        images, findings = self.tests[test], self.recipe.findings
        labels = (
            {f: _STATE_OF[t] for f, t in zip(findings, image.targets, strict=True) if t is not None}
            for image in images
        )
        cases = [Case(image.id, image.patient) for image in images]
        return Reference(cases, findings, encode(labels, findings), self.cohort.has_patients)

    def answers_for(self, test: str, scores: Mapping[str, Scored]) -> dict[str, Scored]:
        """From the scores of all test images, those of one test set."""
        row_of = {path: row for row, path in enumerate(self.test_images)}
        rows = [row_of[image.path] for image in self.tests[test]]
        return {name: Scored(s.probabilities[rows], s.thresholds) for name, s in scores.items()}
