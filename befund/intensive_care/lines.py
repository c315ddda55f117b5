"""One mention of a device, and the verdict on all that is said of its position."""

from dataclasses import dataclass, field

from befund.intensive_care.statements import Statement
from befund.intensive_care.wording import Device
from befund.labels import State
from befund.reports.sentences import Sentence

_PLACES = (Statement.ON_TARGET, Statement.OFF_TARGET)

Said = tuple[Statement, Sentence]


@dataclass
class Line:
    named_in: Sentence
    kind: str
    # The start of its name, and "r" or "l", by which two mentions may be told apart.
    name: str
    sides: frozenset[str]
    state: State
    removed: bool
    present: list[Said] = field(default_factory=list)
    earlier: list[Said] = field(default_factory=list)
    corrected: bool = False
    in_vessel: bool = False

    def add(self, statement: Statement, sentence: Sentence, is_update: bool) -> None:
        """An update is what holds "jetzt"."""
        was_moved = bool(self.present) and self.present[-1][0] is Statement.MOVED
        if statement in (Statement.ON_TARGET, Statement.CORRECT) and (is_update or was_moved):
            self.present.clear()
            self.corrected = True
        if statement is not Statement.NEUTRAL or not was_moved:
            self.present.append((statement, sentence))

    @property
    def is_central(self) -> bool:
        """A nameless "Katheter" is one if it lies in a vessel."""
        is_vascular = self.in_vessel and self.state is State.POSITIVE
        return self.kind == Device.LINE or (self.kind == Device.CATHETER and is_vascular)

    @property
    def in_place(self) -> bool:
        """A position shows that it is there, whatever else is denied: "nicht korrekter ZVK"."""
        is_located = any(statement is not Statement.NEUTRAL for statement, _ in self.present)
        is_stated = self.state in (State.POSITIVE, State.UNCERTAIN)
        return not self.removed and (is_stated or is_located)

    def supersedes(self, other: Line) -> bool:
        is_same = self.name == other.name and self.sides <= other.sides
        return self.corrected and is_same and self.named_in is not other.named_in

    @property
    def misplaced_in(self) -> Sentence | None:
        """The sentence that shows a wrong position. An earlier one holds if nothing replaces it."""
        said = self.present or self.earlier
        where = dict(said)
        last_place = next((s for s, _ in reversed(said) if s in _PLACES), None)
        wrong = [Statement.FAULT]
        if last_place is not Statement.ON_TARGET:
            wrong += [Statement.OFF_TARGET, Statement.MOVE_ADVISED]
            if Statement.CORRECT not in where:
                wrong.append(Statement.IN_ENTRY_VEIN)
        return next((where[statement] for statement in wrong if statement in where), None)
