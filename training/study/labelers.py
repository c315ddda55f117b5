"""Rules against supervised, weakly supervised and hybrid labelers, over growing amounts of gold."""

from befund.labeler import RULES
from training.evaluation.answers import run_labeler
from training.evaluation.bootstrap import Resampling
from training.evaluation.cases import Case, Reference
from training.evaluation.document import Section
from training.evaluation.scoring import score_labelers
from training.evaluation.tables import class_table, measures_of, method_notes, reference_table
from training.labeler.regimes import Regime
from training.metrics import encode
from training.study.grids import Grid
from training.study.labeler_runs import LabelerRuns
from training.study.outcome import Outcome

_TITLE = "Labelers"
_BASES = (RULES, Regime.SUPERVISED)


def compare_labelers(runs: LabelerRuns, resampling: Resampling) -> Outcome:
    cohort, label_set = runs.cohort, runs.settings.label_set
    test, classes = cohort.gold.test, label_set.classes
    texts = [report.text for report in test]
    answers = {}
    models: dict[str, dict[int, str]] = {}
    if runs.rules:
        answers[RULES] = run_labeler(runs.rules, texts, classes)
        models[RULES] = dict.fromkeys(cohort.amounts, RULES)
    for regime in Regime if cohort.weak else [Regime.SUPERVISED]:
        for amount in cohort.amounts:
            name = regime.value if regime is Regime.WEAK else f"{regime}-{amount}"
            answers[name] = runs.labels(regime, amount, "test", texts)
            models.setdefault(regime.value, {})[amount] = name

    grid = Grid(models)
    cases = [Case(report.id, report.patient) for report in test]
    states = encode((report.labels for report in test), classes)
    reference = Reference(cases, classes, states, cohort.has_patients)
    evaluation = score_labelers(reference, answers, label_set, grid.pairs(*_BASES), resampling)

    measures = measures_of(evaluation)
    headline = Section(
        _TITLE,
        method_notes(evaluation),
        [grid.table(evaluation, measure) for measure in measures],
        [figure for measure in measures for figure in grid.figures(evaluation, measure)],
    )
    differences = [t for m in measures for t in grid.difference_tables(evaluation, m, *_BASES)]
    largest = [own[cohort.amounts[-1]] for own in models.values()]
    by_class = [
        class_table(
            measure, {name: evaluation.models[name][measure] for name in largest}, evaluation
        )
        for measure in measures
    ]
    details = [
        Section(f"{_TITLE}: differences", tables=differences),
        Section(f"{_TITLE}: by class", tables=[reference_table(evaluation), *by_class]),
    ]
    return Outcome({"test reports": evaluation}, [headline], details)
