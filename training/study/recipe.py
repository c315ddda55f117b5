"""A study's settings: its own, and those of the labelers and classifiers that it trains."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from pydantic import Field, PositiveInt

from befund.cards import Record
from befund.errors import BefundError
from befund.labels import LabelSet, load_label_set
from befund.tables.reports import errors_naming
from training.classifier.recipe import CLASSIFIER_RECIPE, ClassifierRecipe
from training.evaluation.limits import FEWEST_RESAMPLES, MOST_RESAMPLES, RESAMPLES
from training.recipe import load_recipe

if TYPE_CHECKING:
    from training.labeler.regimes import LabelerRecipe

STUDY_RECIPE = "wollek-2024-study"


class Study(StrEnum):
    LABELERS = "labelers"
    LABEL_SOURCES = "label-sources"
    REGIMES = "regimes"


class Length(Record):
    """Takes the place of the classifier recipe's epochs and patience."""

    epochs: PositiveInt
    patience: PositiveInt | None = None


class StudyRecipe(Record):
    # The named recipe that this one changes.
    extends: str = STUDY_RECIPE
    studies: tuple[Study, ...] = Field(min_length=1)
    label_set: str
    gold_amounts: tuple[PositiveInt, ...]
    validation_fraction: float = Field(gt=0, lt=1)
    test_fraction: float = Field(gt=0, lt=1)
    seed: int = Field(0, ge=0, lt=2**32)
    resamples: int = Field(RESAMPLES, ge=FEWEST_RESAMPLES, le=MOST_RESAMPLES)
    labeler_recipe: str
    classifier_recipe: str
    # Changes to those two.
    labeler: dict[str, Any] = Field(default_factory=dict)
    classifier: dict[str, Any] = Field(default_factory=dict)
    gold_only: Length | None = None
    all_gold_only: Length | None = None
    silver_only: Length | None = None
    together: Length | None = None
    then_gold: Length | None = None
    # The baseline's name for a finding, where it differs.
    baseline_names: dict[str, str] = Field(default_factory=dict)


@dataclass(frozen=True)
class Settings:
    study: StudyRecipe
    label_set: LabelSet
    labeler: LabelerRecipe
    classifier: ClassifierRecipe


def load_settings(chosen: str | None, segmenter: str | None = None, **changes: object) -> Settings:
    # It imports torch, which `befund --help` must do without.
    from training.labeler.regimes import LABELER_RECIPE, LabelerRecipe

    base = load_recipe(StudyRecipe, STUDY_RECIPE, chosen).extends
    study = load_recipe(StudyRecipe, base, chosen, **changes)
    for name in ("validation_fraction", "test_fraction"):
        if name in study.labeler | study.classifier:
            raise BefundError(f"All models share one split. Set {name} at the recipe's top.")
    seed = {"seed": study.seed}
    with errors_naming("labeler"):
        own = seed | study.labeler
        labeler = load_recipe(LabelerRecipe, LABELER_RECIPE, study.labeler_recipe, **own)
    with errors_naming("classifier"):
        own = seed | study.classifier | ({"segmenter": segmenter} if segmenter else {})
        classifier = load_recipe(
            ClassifierRecipe, CLASSIFIER_RECIPE, study.classifier_recipe, **own
        )
    return Settings(study, load_label_set(study.label_set), labeler, classifier)
