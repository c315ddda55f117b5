"""What a study gives back, and how the two image studies come by it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from befund.errors import BefundError
from training.evaluation.bootstrap import Resampling
from training.evaluation.cases import Reference, Scored
from training.evaluation.document import Section
from training.evaluation.scoring import Evaluation, Pair, score_classifiers, without_refused
from training.study.image_labels import ImageLabels


@dataclass(frozen=True)
class Outcome:
    evaluations: dict[str, Evaluation] = field(default_factory=dict)
    # For the terminal and the HTML report.
    headlines: list[Section] = field(default_factory=list)
    # For the HTML report alone.
    details: list[Section] = field(default_factory=list)


def on_each_test_set(
    labels: ImageLabels,
    scores: Mapping[str, Scored | None],
    pairs: Sequence[Pair],
    notes: Sequence[str],
    resampling: Resampling,
) -> Iterator[tuple[str, Reference, dict[str, Scored], Evaluation]]:
    trained = {name: own for name, own in scores.items() if own}
    if not trained:
        raise BefundError("No classifier could be trained. Add gold, or leave out rare findings.")
    for test in labels.tests:
        reference, answers = without_refused(
            labels.reference(test), labels.answers_for(test, trained)
        )
        reference.notes.extend(notes)
        possible = [pair for pair in pairs if set(pair) <= set(trained)]
        evaluation = score_classifiers(reference, answers, possible, resampling)
        yield f"test labels from {test}", reference, answers, evaluation
