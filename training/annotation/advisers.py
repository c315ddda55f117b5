"""What the model and the rules make of each report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

from befund import Labeler
from befund.labeler import RULES
from befund.labels import CHEXPERT, ICU, LabelSet, State, load_label_set
from befund.reports.status import Status
from befund.results import LabelledReport
from befund.runtime import Device
from training.annotation.folder import Item

_ICU_ANNOTATION = load_label_set("icu-annotation")
_LEAST_DOUBT = 0.1


@dataclass(frozen=True, slots=True)
class Opinion:
    """Each mapping holds only the classes for which there is something to say."""

    item: Item
    labels: dict[str, State]
    # The probability that the model's state is wrong.
    doubts: dict[str, float]
    # The rules' state, where it is not the model's.
    dissent: dict[str, State]


class Advisers:
    """With no model for the label set, there are no pre-labels and no doubts."""

    def __init__(
        self, model: str | None, label_set: LabelSet | None, phrases: Path | None, device: Device
    ) -> None:
        self._model = self._rules = None
        # Six of its classes can be read on the first day.
        self._is_borrowed = label_set == _ICU_ANNOTATION and model in (None, RULES)
        wanted = ICU if self._is_borrowed else label_set
        if model or wanted in (None, CHEXPERT, ICU):
            own_phrases = phrases if model == RULES else None
            self._model = Labeler(model, label_set=wanted, device=device, phrases=own_phrases)
            wanted = self._model.label_set
            if model != RULES and wanted in (CHEXPERT, ICU):
                self._rules = Labeler(RULES, label_set=wanted, phrases=phrases)
        self.label_set = label_set or wanted or CHEXPERT

    @property
    def has_model(self) -> bool:
        return self._model is not None

    def opinions(self, items: Sequence[Item]) -> Iterator[Opinion]:
        """A text that the model refuses, such as a knee report, is worth nobody's time."""
        if self._model is None:
            yield from (Opinion(item, {}, {}, {}) for item in items)
            return
        texts = [item.text for item in items]
        second = self._rules.label_many(texts) if self._rules else repeat(None)
        for item, result, rules in zip(items, self._model.label_many(texts), second, strict=False):
            if result.status is Status.OK:
                yield Opinion(item, self._stated(result), _doubts(result), _dissent(result, rules))

    def _stated(self, result: LabelledReport) -> dict[str, State]:
        labels = {n: s for n, s in result.labels.items() if s is not self.label_set.unmentioned}
        if self._is_borrowed and "CVC" in labels:
            del labels["CVC"]
            labels["Misplaced CVC" if "Misplaced CVC" in labels else "Regular CVC"] = State.POSITIVE
        return labels


def _doubts(result: LabelledReport) -> dict[str, float]:
    doubts = {name: 1 - own[result.labels[name]] for name, own in result.probabilities.items()}
    return {name: doubt for name, doubt in doubts.items() if doubt >= _LEAST_DOUBT}


def _dissent(result: LabelledReport, rules: LabelledReport | None) -> dict[str, State]:
    if rules is None or rules.status is not Status.OK:
        return {}
    return {name: state for name, state in rules.labels.items() if state is not result.labels[name]}
