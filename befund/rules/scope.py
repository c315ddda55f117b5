"""Which words a cue governs."""

from befund.rules.clauses import Clauses, Link
from befund.rules.lexicon import Hit
from befund.rules.phrase_files import Reach, Role
from befund.rules.reach import backward, forward, onward, whole_clause


def scope(cue: Hit, clauses: Clauses) -> list[int]:
    inside = clauses.before_attachment(range(cue.first + 1, cue.last))
    governed = [index for index in inside if index not in cue.positions] + _outer_scope(
        cue, clauses
    )
    return governed + _echo(cue, governed, clauses)


def _outer_scope(cue: Hit, clauses: Clauses) -> list[int]:
    span = clauses.span_at(cue.last)
    lead, rest = range(span.start, cue.first), range(cue.last + 1, span.stop)
    match cue.group:
        case Reach.WITHIN:
            return list(range(cue.first, cue.last + 1))
        case Reach.AROUND:
            return [*backward(cue, clauses), *forward(cue, clauses)]
        case Reach.CLAUSE:
            return list(whole_clause(cue, clauses))
        case Reach.ONWARD:
            return list(onward(cue, clauses))
        case Reach.ADJACENT if not _ends_statement(rest, clauses):
            return _adjacent(rest, clauses)
        case Reach.LAST if not clauses.is_empty(clauses.before_attachment(rest)):
            return []
    looks_ahead = _announces_list(lead, rest, clauses) or _looks_ahead(cue, lead, rest, clauses)
    return list(forward(cue, clauses) if looks_ahead else backward(cue, clauses))


def _looks_ahead(cue: Hit, lead: range, rest: range, clauses: Clauses) -> bool:
    nearby = clauses.before_attachment(rest)
    if cue.group in (Reach.EITHER, Reach.BETWEEN):
        in_list = clauses.has(range(rest.stop, len(clauses.words))[:1], Role.OR, Role.AND)
        if (clauses.has_noun(rest) or (rest and in_list)) and not clauses.has_noun(lead):
            return True
        if not clauses.attributes.isdisjoint(nearby):
            return True
        answers_label = clauses.parts[clauses.part_of[cue.first]].link is Link.COLON and not lead
        return not answers_label and not _ends_statement(nearby, clauses)
    if cue.group in (Reach.AFTER, Reach.UNASSESSABLE):
        # "Nicht nachweisbar ist ein Erguss"
        return clauses.is_empty(lead) and clauses.has_noun(nearby)
    return cue.group == Reach.BEFORE


def _announces_list(lead: range, rest: range, clauses: Clauses) -> bool:
    """As in "Nicht nachweisbar: Erguss, Pneumothorax"."""
    colon = clauses.words[rest.stop : rest.stop + 1] == [":"]
    return colon and not rest and not clauses.has_noun(lead)


def _ends_statement(rest: range, clauses: Clauses) -> bool:
    """Whether nothing follows that the cue could refer to, as in "Ein Erguss besteht nicht"."""
    return clauses.is_empty(rest) and not clauses.has(rest, Role.DETAIL, Role.NEW)


def _adjacent(rest: range, clauses: Clauses) -> list[int]:
    """The word after "nicht", passing over those like "wesentlich"."""
    for index in rest:
        if index in clauses.attributes or not clauses.has([index], Role.FILLER, Role.DETAIL):
            return [index]
    return []


def _echo(cue: Hit, governed: list[int], clauses: Clauses) -> list[int]:
    """The second part of "Erguss verschwunden, ebenso die Stauung"."""
    number = clauses.part_of[cue.last] + 1
    if number == len(clauses.parts) or not clauses.has_noun(governed):
        return []
    span = clauses.parts[number].span
    if not clauses.has(span, Role.ECHO) or clauses.has_cue(span) or clauses.has(span, Role.DETAIL):
        return []
    return [index for index in span if index in clauses.findings]
