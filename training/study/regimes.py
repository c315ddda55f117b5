"""The four image regimes over growing amounts of gold."""

from befund.errors import BefundError
from training.evaluation.bootstrap import Resampling
from training.evaluation.document import Section, Table
from training.evaluation.statistics import AUC
from training.evaluation.tables import method_notes, reference_table
from training.study.classifier_runs import ClassifierRun, ClassifierRuns, lacking_class
from training.study.cohort import is_enough
from training.study.grids import UNIT, Grid
from training.study.image_labels import BY_REPORT, ImageLabels
from training.study.labeler_runs import LabelerRuns
from training.study.outcome import Outcome, on_each_test_set

_TITLE = "Gold and silver"
_GOLD, _SILVER, _TOGETHER, _THEN = "gold-only", "silver-only", "together", "silver-then-gold"


def check_gold_images(labels: ImageLabels) -> None:
    gold = labels.manual[BY_REPORT]
    if not is_enough(gold):
        raise BefundError(
            "Too few images are gold for a training, a validation and a test split. An image is "
            "gold if a gold report has the same patient and the same text."
        )
    if name := lacking_class(gold.validation, labels.recipe.findings):
        raise BefundError(
            f"The {len(gold.validation):,} gold validation images lack positives or negatives for "
            f"{name!r}. Add gold, raise validation_fraction, or leave the finding out."
        )


def _runs_with(amount: int, labels: ImageLabels, labelers: LabelerRuns) -> dict[str, ClassifierRun]:
    """As if only this much were annotated: every other training image is silver."""
    cohort, recipe, regime = labels.cohort, labelers.settings.study, labelers.best_regime
    gold = labels.from_gold(cohort.images.train, cohort.gold.train[:amount])
    is_gold = {image.path for image in gold}
    others = [image for image in cohort.images.train if image.path not in is_gold]
    codes = labelers.labels(regime, amount, "silver", [image.text for image in others])
    silver, labeler = labels.from_labeler(others, codes), f"the labeler {regime}-{amount}"
    is_all = amount == cohort.amounts[-1]
    stages = {
        _GOLD: (gold, BY_REPORT, (is_all and recipe.all_gold_only) or recipe.gold_only),
        _SILVER: (silver, labeler, recipe.silver_only),
        _TOGETHER: (silver + gold, f"{BY_REPORT} and {labeler}", recipe.together),
        _THEN: (gold, BY_REPORT, recipe.then_gold),
    }
    validation = labels.manual[BY_REPORT].validation
    runs: dict[str, ClassifierRun] = {}
    for name, (images, source, length) in stages.items():
        start = runs[_SILVER] if name == _THEN else None
        runs[name] = ClassifierRun(f"{name}-{amount}", images, validation, source, length, start)
    return runs


def compare_regimes(
    labels: ImageLabels, labelers: LabelerRuns, classifiers: ClassifierRuns, resampling: Resampling
) -> Outcome:
    scores = {}
    models: dict[str, dict[int, str]] = {}
    sizes = []
    for amount in labels.cohort.amounts:
        runs = _runs_with(amount, labels, labelers)
        sizes.append([f"{n:,}" for n in (amount, len(runs[_GOLD].train), len(runs[_SILVER].train))])
        for regime, run in runs.items():
            scores[run.name] = classifiers.scores(run)
            models.setdefault(regime, {})[amount] = run.name

    grid, outcome = Grid(models), Outcome()
    notes = [
        f"The silver labels are from the {labelers.best_regime} labeler with that much gold.",
        *(classifiers.omitted[name] for name, own in scores.items() if own is None),
    ]
    size_table = Table("Training images", [UNIT, "gold", "silver"], sizes)
    for test, _, _, result in on_each_test_set(
        labels, scores, grid.pairs(_GOLD), notes, resampling
    ):
        outcome.evaluations[test] = result
        title = f"{_TITLE}, {test}"
        tables = [size_table, grid.table(result, AUC), *grid.difference_tables(result, AUC, _GOLD)]
        outcome.headlines.append(
            Section(title, method_notes(result), tables, grid.figures(result, AUC))
        )
        outcome.details.append(
            Section(
                f"{title}: by finding",
                tables=[
                    reference_table(result),
                    *(grid.table(result, AUC, n) for n in result.counts),
                ],
                pictures=[f for name in result.counts for f in grid.figures(result, AUC, name)],
            )
        )
    return outcome
