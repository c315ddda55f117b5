"""Turn the annotators' answers into one set of labels a report, or a reason why there is none."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from befund.consistency import pass_up_to_parents
from befund.errors import BefundError
from befund.labels import LabelSet, State
from befund.results import LabelledReport
from training.annotation.doccano import CHECKED, LABELS_FILE, Answer, label_texts


class Problem(NamedTuple):
    token: str
    doccano_id: str
    description: str


@dataclass
class Verdicts:
    labels: dict[str, dict[str, State]] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)


def judge(
    answers: Sequence[Answer], label_set: LabelSet, referee: str | None, all_checked: bool
) -> Verdicts:
    """Only checked answers count. Where the referee has one, it is the only one."""
    meanings = label_texts(label_set)
    if unknown := {label for answer in answers for label in answer.labels} - {*meanings, CHECKED}:
        raise BefundError(
            f"The labels {sorted(unknown)} are not of the label set {label_set.name!r}. Rename or "
            f"delete them in doccano; {LABELS_FILE} lists the known ones."
        )
    annotators = sorted({answer.annotator for answer in answers})
    if referee and referee not in annotators:
        raise BefundError(f"The referee {referee!r} is none of the annotators {annotators}.")
    checked: defaultdict[str, list[Answer]] = defaultdict(list)
    for answer in answers:
        if all_checked or CHECKED in answer.labels:
            checked[answer.token].append(answer)
    verdicts = Verdicts()
    for token, own in checked.items():
        counting = [answer for answer in own if answer.annotator == referee] or own
        given = [[meanings[label] for label in sorted(a.labels - {CHECKED})] for a in counting]
        states = [_states(labels, label_set) for labels in given]
        problems = [
            f"{answer.annotator} gives {conflict}"
            for answer, labels in zip(counting, given, strict=True)
            for conflict in _conflicts(labels, label_set)
        ] or list(_disagreements(counting, states))
        verdicts.problems += [Problem(token, counting[0].doccano_id, text) for text in problems]
        if not problems:
            verdicts.labels[token] = states[0]
    return verdicts


def _states(labels: Sequence[tuple[str, State]], label_set: LabelSet) -> dict[str, State]:
    result = LabelledReport(dict.fromkeys(label_set.classes, label_set.unmentioned) | dict(labels))
    # A binary class that is left out is denied, and a misplaced catheter is a catheter.
    if label_set.binary:
        pass_up_to_parents(result, label_set)
    return result.labels


def _conflicts(labels: Sequence[tuple[str, State]], label_set: LabelSet) -> Iterator[str]:
    states = dict(labels)
    for name, state in labels:
        if state is not states[name]:
            yield f"{name} as both {state} and {states[name]}"
    if label_set.normal_class in states and label_set.rules_out_normal(states):
        yield f"{label_set.normal_class} beside a finding"


def _disagreements(answers: Sequence[Answer], states: Sequence[dict[str, State]]) -> Iterator[str]:
    for name in states[0]:
        if len({own[name] for own in states}) > 1:
            votes = (f"{a.annotator} {own[name]}" for a, own in zip(answers, states, strict=True))
            yield f"annotators disagree on {name}: {', '.join(votes)}"
