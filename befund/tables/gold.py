"""Read the labels of a gold table."""

from collections.abc import Sequence

from befund.errors import BefundError
from befund.labels import LabelSet, State
from befund.reports.spelling import fold
from befund.tables.columns import key
from befund.tables.sources import Row

_SPELLINGS = {
    State.BLANK: ("", "blank", "leer", "nan", "na"),
    State.NEGATIVE: ("0", "0.0", "0.00", "negative", "negativ", "false", "falsch", "no", "nein"),
    State.UNCERTAIN: ("-1", "-1.0", "-1.00", "uncertain", "unsicher"),
    State.POSITIVE: ("1", "1.0", "1.00", "positive", "positiv", "true", "wahr", "yes", "ja"),
}
_STATE_OF = {spelling: state for state, names in _SPELLINGS.items() for spelling in names}


def class_columns(header: Sequence[str], label_set: LabelSet) -> dict[str, int]:
    keys = [key(name) for name in header]
    for name in label_set.classes:
        if keys.count(key(name)) != 1:
            raise BefundError(
                f"The labels need one column {name!r}, and there are {keys.count(key(name))}."
            )
    return {name: keys.index(key(name)) for name in label_set.classes}


def gold_labels(row: Row, columns: dict[str, int], label_set: LabelSet) -> dict[str, State]:
    labels = {}
    for name, column in columns.items():
        state = _STATE_OF.get(fold(row[column]).replace(",", ".").lstrip("'"))
        # To a two-way class, 0 and an empty cell mean the same.
        if state in (State.BLANK, State.NEGATIVE) and state not in label_set.states_of(name):
            state = label_set.unmentioned
        if state is None or state not in label_set.states_of(name):
            allowed = ", ".join(label_set.states_of(name))
            raise BefundError(
                f"Row {row.number}, column {name!r}: the value must be one of {allowed}, "
                "or its CheXpert number."
            )
        labels[name] = state
    return labels
