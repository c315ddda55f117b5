"""Read a study's tables, check them, and run its comparisons in one folder."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import ConfigDict

from befund import Labeler
from befund.bundle import checksum
from befund.cards import Record
from befund.errors import BefundError
from befund.labeler import RULES
from befund.labels import CHEXPERT, ICU
from befund.tables.columns import ColumnChoice
from training.classifier.cropping import preprocessing_of, segmenter_graph
from training.classifier.model import ClassifierModel
from training.evaluation.bootstrap import Resampling
from training.evaluation.document import Section, Table, print_section, write_report
from training.evaluation.scoring import Evaluation
from training.hardware import Hardware
from training.labeler.data import load_gold, load_weak
from training.labeler.model import LabelerCheckpoint
from training.run_folder import claimed, fingerprint
from training.splits import write_splits
from training.study.classifier_runs import ClassifierRuns, names_in_baseline
from training.study.cohort import Cohort, plan_cohort, with_test_table
from training.study.image_labels import ImageLabels
from training.study.images import load_study_images
from training.study.label_sources import compare_label_sources, manual_source
from training.study.labeler_runs import LabelerRuns
from training.study.labelers import compare_labelers
from training.study.outcome import Outcome
from training.study.recipe import Settings, Study
from training.study.regimes import check_gold_images, compare_regimes

# These change no model that is already trained, so a study may be repeated with others.
_FREE_SETTINGS = {"extends", "studies", "resamples", "gold_amounts", "baseline_names"}


@dataclass(frozen=True)
class Inputs:
    gold: Path
    test: Path | None
    reports: Path | None
    images: Path | None
    image_folder: Path | None
    baseline: Path | None
    phrases: Path | None
    columns: ColumnChoice


class _Claim(Record):
    model_config = ConfigDict(extra="allow")


class Results(Record):
    # By study, then by test set.
    studies: dict[Study, dict[str, Evaluation]]


def run_study(inputs: Inputs, settings: Settings, hardware: Hardware, folder: Path) -> None:
    label_set, columns = settings.label_set, inputs.columns
    knows_rules = label_set in (CHEXPERT, ICU) and settings.labeler.language == "de"
    if not knows_rules and (inputs.reports or inputs.phrases):
        raise BefundError("The rules give only German CheXpert or intensive-care labels.")
    rules = Labeler(RULES, label_set=label_set, phrases=inputs.phrases) if knows_rules else None
    gold = load_gold(inputs.gold, columns, label_set)
    test = load_gold(inputs.test, columns, label_set) if inputs.test else None
    images = None
    if inputs.images:
        start = inputs.image_folder or inputs.images.parent
        images = load_study_images(inputs.images, start, columns, settings.classifier.findings)
    weak = load_weak(inputs.reports, columns, rules) if inputs.reports and rules else None
    if test:
        gold = with_test_table(gold, test, weak, images)
    cohort = plan_cohort(gold, weak, images, settings)
    studies = _prepare(LabelerRuns(cohort, settings, hardware, folder / "labelers", rules), inputs)

    resolved = {"labeler": settings.labeler, "classifier": settings.classifier}
    claim = _Claim(**settings.study.model_dump(exclude=_FREE_SETTINGS) | resolved)
    with claimed(folder, claim, fingerprint(_marks(cohort, settings, inputs.phrases))):
        write_splits(cohort.tables(), folder)
        sections, evaluations = [_describe(cohort)], {}
        print_section(sections[0])
        for study, compare in studies.items():
            outcome = compare()
            for section in outcome.headlines:
                print_section(section)
            sections += outcome.headlines + outcome.details
            evaluations[study] = outcome.evaluations
            # After each study, since the next may take days.
            write_report(
                folder, f"Study of {inputs.gold.name}", Results(studies=evaluations), sections
            )


def _prepare(labelers: LabelerRuns, inputs: Inputs) -> dict[Study, Callable[[], Outcome]]:
    """Whatever can fail at once does, before the folder is claimed and hours are spent."""
    settings, recipe = labelers.settings, labelers.settings.study
    resampling = Resampling(resamples=recipe.resamples, seed=recipe.seed)
    studies: dict[Study, Callable[[], Outcome]] = {}
    if Study.LABELERS in recipe.studies:
        studies[Study.LABELERS] = partial(compare_labelers, labelers, resampling)
    if set(recipe.studies) - {Study.LABELERS}:
        labels = ImageLabels(labelers.cohort, settings)
        folder = labelers.folder.with_name("classifiers")
        runs = (
            labels,
            labelers,
            ClassifierRuns(settings, labelers.hardware, folder, labels.test_images),
        )
        if Study.LABEL_SOURCES in recipe.studies:
            manual_source(labels)
            if inputs.baseline:
                names_in_baseline(inputs.baseline, settings)
            studies[Study.LABEL_SOURCES] = partial(
                compare_label_sources, *runs, inputs.baseline, resampling
            )
        if Study.REGIMES in recipe.studies:
            check_gold_images(labels)
            studies[Study.REGIMES] = partial(compare_regimes, *runs, resampling)
        ClassifierModel(1, preprocessing_of(settings.classifier)).load_trunk(
            settings.classifier.weights
        )
    own = settings.labeler
    LabelerCheckpoint.from_encoder(own.encoder, settings.label_set, own.max_tokens, own.language)
    return studies


def _marks(cohort: Cohort, settings: Settings, phrases: Path | None) -> Iterator[object]:
    """All that decides the kept answers, besides the recipe."""
    yield settings.label_set
    for split in cohort.tables().values():
        for part, items in vars(split).items():
            yield part
            yield from items
    for images in vars(cohort.images).values():
        yield [image.path.stat().st_size for image in images]
    files = [
        segmenter_graph(settings.classifier),
        *(sorted(phrases.glob("*.txt")) if phrases else ()),
    ]
    yield [checksum(file) for file in files if file]


def _describe(cohort: Cohort) -> Section:
    rows = [
        [name, *(f"{len(p):,} ({len({i.patient for i in p}):,})" for p in vars(split).values())]
        for name, split in cohort.tables().items()
        if split.train
    ]
    table = Table("Rows (patients)", ["", "training", "validation", "test"], rows)
    note = "The tables name no patients, so each distinct text counts as one."
    return Section("Data", [] if cohort.has_patients else [note], [table])
