"""Score models on one reference, each with intervals, and pairs of them by their difference."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from befund.cards import Record
from befund.errors import BefundError
from befund.labels import STATES, LabelSet
from training.evaluation.bootstrap import Resampling, Samples, Statistic, resample
from training.evaluation.cases import Reference, Scored
from training.evaluation.statistics import (
    POOLED,
    SENSITIVITY,
    SPECIFICITY,
    auc_statistic,
    calibration_statistic,
    f1_statistic,
    recall_statistic,
)
from training.metrics import (
    ABSENT,
    NO_STATE,
    PRESENT,
    Codes,
    Floats,
    is_among,
    mean_of_defined,
    tasks_of,
)

# A model, and the one whose scores are subtracted from its own.
Pair = tuple[str, str]
_RECALLS = {SENSITIVITY: PRESENT, SPECIFICITY: ABSENT}


class Estimate(Record):
    """A score with its 95% interval."""

    value: float
    low: float
    high: float


class Scores(Record):
    """One measure of one model. None is a score that is undefined."""

    classes: dict[str, Estimate | None]
    mean: Estimate | None
    classes_in_mean: int
    micro: Estimate | None


class Evaluation(Record):
    cases: int
    # None if they are unknown, and single cases were resampled.
    patients: int | None
    resampling: Resampling
    notes: list[str]
    # How often the reference gives each class each state.
    counts: dict[str, dict[str, int]]
    # By model, then by measure.
    models: dict[str, dict[str, Scores]]
    differences: dict[str, dict[str, Scores]]


def name_of(pair: Pair) -> str:
    return " minus ".join(pair)


def score_labelers(
    reference: Reference,
    answers: Mapping[str, Codes],
    label_set: LabelSet | None,
    pairs: Sequence[Pair],
    resampling: Resampling,
) -> Evaluation:
    """Without a label set, the reference knows only present and absent, and there is no F1."""
    tasks = tasks_of(label_set) if label_set else {}
    statistics = {}
    notes = list(reference.notes)
    for model, found in answers.items():
        data = reference.classes, reference.states, found
        statistics[model] = [
            *(f1_statistic(f"{task} F1", own, *data) for task, own in tasks.items()),
            *(recall_statistic(measure, own, *data) for measure, own in _RECALLS.items()),
        ]
        if refused := int((found == NO_STATE).all(axis=1).sum()):
            notes.append(
                f"{model} refused {refused:,} of {len(found):,} reports. They stay in: all that "
                "the reference says of them counts as missed, in specificity too."
            )
    return _evaluate(replace(reference, notes=notes), statistics, pairs, resampling)


def without_refused(
    reference: Reference, answers: Mapping[str, Scored]
) -> tuple[Reference, dict[str, Scored]]:
    """An image without a score has no rank, so it is left out for every model."""
    kept = ~np.any([np.isnan(own.probabilities).all(axis=1) for own in answers.values()], axis=0)
    if not kept.any():
        raise BefundError("No image has a score. Check the paths, and see `befund classify`.")
    note = f"{(~kept).sum():,} of {len(kept):,} images have no score, and are left out."
    rest = replace(
        reference,
        cases=list(compress(reference.cases, kept)),
        states=reference.states[kept],
        notes=reference.notes + ([] if kept.all() else [note]),
    )
    return rest, {m: replace(s, probabilities=s.probabilities[kept]) for m, s in answers.items()}


def score_classifiers(
    reference: Reference,
    answers: Mapping[str, Scored],
    pairs: Sequence[Pair],
    resampling: Resampling,
) -> Evaluation:
    present, absent = is_among(reference.states, PRESENT), is_among(reference.states, ABSENT)
    statistics = {}
    for model, scored in answers.items():
        has_score = ~np.isnan(scored.probabilities)
        columns = present & has_score, absent & has_score, np.nan_to_num(scored.probabilities)
        findings = list(zip(reference.classes, *(own.T for own in columns), strict=True))
        decided = scored.decisions()
        # Without a threshold, a finding has no decisions to be right or wrong.
        wanted = np.where(decided == NO_STATE, decided, reference.states)
        data = reference.classes, wanted, decided
        statistics[model] = [
            *(auc_statistic(*finding) for finding in findings),
            *(recall_statistic(measure, own, *data) for measure, own in _RECALLS.items()),
            *(calibration_statistic(*finding) for finding in findings),
        ]
    return _evaluate(reference, statistics, pairs, resampling)


def _evaluate(
    reference: Reference,
    statistics: Mapping[str, Sequence[Statistic]],
    pairs: Sequence[Pair],
    resampling: Resampling,
) -> Evaluation:
    patients = [case.patient for case in reference.cases]
    if len(set(patients)) < 2:
        raise BefundError("Intervals need the cases of at least two patients.")
    drawn = iter(resample([s for own in statistics.values() for s in own], patients, resampling))
    samples = {
        model: {key: values for _ in own for key, values in next(drawn).items()}
        for model, own in statistics.items()
    }
    differences = {
        name_of((one, other)): {key: own - samples[other][key] for key, own in samples[one].items()}
        for one, other in pairs
    }
    return Evaluation(
        cases=len(patients),
        patients=len(set(patients)) if reference.has_patients else None,
        resampling=resampling,
        notes=reference.notes,
        counts={
            name: {state.value: int((own == code).sum()) for code, state in enumerate(STATES)}
            for name, own in zip(reference.classes, reference.states.T, strict=True)
        },
        models={name: _summarise(own, reference.classes) for name, own in samples.items()},
        differences={name: _summarise(own, reference.classes) for name, own in differences.items()},
    )


def _summarise(samples: Samples, classes: Sequence[str]) -> dict[str, Scores]:
    scores = {}
    for measure in dict.fromkeys(measure for measure, _ in samples):
        values = np.array([samples[measure, name] for name in classes])
        pooled = samples.get((measure, POOLED))
        scores[measure] = Scores(
            classes=dict(zip(classes, map(_estimate, values), strict=True)),
            mean=_estimate(mean_of_defined(values)),
            classes_in_mean=int(np.isfinite(values[:, 0]).sum()),
            micro=None if pooled is None else _estimate(pooled),
        )
    return scores


def _estimate(values: Floats) -> Estimate | None:
    """Percentiles of the resamples in which the score is defined."""
    if np.isnan(values[0]):
        return None
    low, high = np.nanpercentile(values[1:], [2.5, 97.5])
    return Estimate(value=values[0], low=low, high=high)
