"""Stage 3: merge the states of mentions into one state a class."""

from collections.abc import Iterable

from befund.labels import LabelSet, State, strongest
from befund.rules.phrase_files import OTHER


def aggregate(mentions: Iterable[tuple[str, State]], label_set: LabelSet) -> dict[str, State]:
    """The non-blank classes, the normal class among them if nothing rules it out."""
    states: dict[str, State] = {}
    for name, state in mentions:
        states[name] = strongest((states[name], state)) if name in states else state
    other = states.pop(OTHER, State.BLANK) in (State.POSITIVE, State.UNCERTAIN)
    if label_set.normal_class and not (other or label_set.rules_out_normal(states)):
        states[label_set.normal_class] = State.POSITIVE
    return states
