"""Which words a cue governs."""

from collections.abc import Iterator

from befund.rules.clauses import Clauses, Link
from befund.rules.lexicon import Hit
from befund.rules.phrase_files import Cue, Reach, Role

_LONGEST_LIST = 10


def scope(cue: Hit, clauses: Clauses) -> list[int]:
    gaps = [index for index in range(cue.first, cue.last) if index not in cue.positions]
    return gaps + _outer_scope(cue, clauses)


def _outer_scope(cue: Hit, clauses: Clauses) -> list[int]:
    rest = range(cue.last + 1, clauses.span_at(cue.last).stop)
    match cue.group:
        case Reach.BEFORE | Reach.BETWEEN:
            return list(_forward(cue, clauses))
        case Reach.ADJACENT:
            return list(_adjacent(rest, clauses))
        case Reach.CLAUSE:
            return list(_clause(cue, clauses))
        case Reach.LAST if clauses.is_empty(_until_attachment(rest, clauses)):
            return list(_backward(cue, clauses))
        case Reach.LAST:
            return []
        case Reach.EITHER:
            return _either(cue, rest, clauses)
    lead = range(clauses.span_at(cue.first).start, cue.first)
    if clauses.is_empty(lead) and clauses.has_noun(_until_attachment(rest, clauses)):
        return list(_forward(cue, clauses))  # "Nicht nachweisbar ist ein Erguss"
    return list(_backward(cue, clauses))


def _either(cue: Hit, rest: range, clauses: Clauses) -> list[int]:
    number = clauses.part_of[cue.last] + 1
    announces = not rest and number < len(clauses.parts) and clauses.parts[number].link is Link.COLON
    if announces or not clauses.is_empty(_until_attachment(rest, clauses)):
        return list(_forward(cue, clauses))
    return list(_backward(cue, clauses))


def _adjacent(rest: range, clauses: Clauses) -> Iterator[int]:
    for index in rest:
        yield index
        if not clauses.has([index], Role.FILLER, Role.DETAIL):
            return


def _until_attachment(span: range, clauses: Clauses) -> range:
    stops = (index for index in span if clauses.has([index], Role.PREPOSITION, Role.PLACE))
    return range(span.start, next(stops, span.stop))


def _forward(cue: Hit, clauses: Clauses) -> Iterator[int]:
    home = clauses.part_of[cue.last]
    span = range(cue.last + 1, clauses.parts[home].span.stop)
    for number in range(home + 1, home + _LONGEST_LIST):
        governed = _governed(span, cue, clauses)
        yield from governed
        if number == len(clauses.parts):
            return
        link = clauses.parts[number].link
        if link is not Link.OR and clauses.has_noun(range(governed.stop, span.stop)):
            if clauses.has([governed.stop], Role.PREPOSITION, Role.CHANGE):
                return
        # The noun is yet to come in "keine frischen, dislozierten Frakturen" and "DD: Erguss".
        pending = number == home + 1 and link is not Link.BREAK and _awaits_noun(span, clauses)
        if not pending and not _continues_list(number, home, clauses):
            return
        span = clauses.parts[number].span


def _awaits_noun(span: range, clauses: Clauses) -> bool:
    if not span:
        return True
    last = clauses.words[span[-1]]
    adjective = last.endswith(("ige", "igen", "iger", "sche", "schen", "scher", "ten", "ale", "alen"))
    return not clauses.has_noun(span) and (adjective or last in ("von", "auf", "fuer"))


def _governed(span: range, cue: Hit, clauses: Clauses) -> range:
    """The span, up to where it turns to something that exists: "kein Pneu | nach Drainage"."""
    if cue.topic == Cue.CONTEXT:
        return span
    for index in span:
        roles = clauses.roles[index]
        if index in clauses.cue_words or not roles:
            continue
        seen = clauses.has_noun(range(span.start, index))
        if Role.CHANGE in roles and index not in clauses.findings:
            return range(span.start, index)
        if Role.PREPOSITION in roles and (seen or cue.topic == Cue.NEGATION):
            return range(span.start, index)
        if Role.PLACE in roles and seen:
            return range(span.start, index)
        if Role.DEFINITE in roles and index > span.start and cue.topic != Cue.REMOVAL:
            if not clauses.has([index - 1], Role.EVIDENCE, Role.PLACE, Role.VERB):
                return range(span.start, index)
    return span


def _continues_list(number: int, home: int, clauses: Clauses) -> bool:
    link, span = clauses.parts[number]
    if link is Link.OR:
        return True
    if link is Link.AND:
        return not clauses.has_cue(span[:1]) and not _is_statement(span, clauses)
    if link is not Link.COMMA:
        return False
    # "Kein Erguss, Infiltrat oder Pneu" is a list; "Kein Erguss, Kardiomegalie" is not.
    items = number - home - 1
    for link, span in clauses.parts[number : number + _LONGEST_LIST]:
        if link is Link.OR:
            return True
        if link is Link.AND:
            return not clauses.has_cue(span) and not _is_statement(span, clauses)
        if link is not Link.COMMA or clauses.has_cue(span) or _is_statement(span, clauses):
            break
        items += clauses.is_bare(span)
    return items >= 2 and clauses.is_bare(clauses.parts[number].span)


def _is_statement(span: range, clauses: Clauses) -> bool:
    if clauses.has(span, Role.DETAIL, Role.CHANGE) or clauses.has(span[:1], Role.DEFINITE):
        return True
    return clauses.has(span, Role.SIDE) or span[-1] in clauses.attributes


def _backward(cue: Hit, clauses: Clauses) -> Iterator[int]:
    number = clauses.part_of[cue.first]
    span = range(clauses.parts[number].span.start, cue.first)
    if clauses.is_empty(_until_attachment(span, clauses)) and not _targets(span, clauses):
        subject = _subject_part(number, clauses)
        if subject is None:
            return
        number, span = subject, clauses.parts[subject].span
    yield from _targets(span, clauses)
    in_list = False
    for later in range(number, max(number - _LONGEST_LIST, 0), -1):
        link, earlier = clauses.parts[later].link, clauses.parts[later - 1].span
        if not _extends_list(link, earlier, in_list, clauses):
            return
        if clauses.has(_before_noun(clauses.parts[later].span, clauses), Role.VERB):
            return
        in_list = True
        yield from _targets(earlier, clauses)


def _before_noun(span: range, clauses: Clauses) -> range:
    return range(span.start, next(filter(clauses.is_noun, span), span.start))


def _extends_list(link: Link, earlier: range, in_list: bool, clauses: Clauses) -> bool:
    if link is Link.OR:
        return True
    if link is Link.AND:
        return not clauses.has_cue(earlier) and not clauses.has(earlier[-1:], Role.DETAIL)
    return link is Link.COMMA and in_list and clauses.is_bare(earlier)


def _subject_part(number: int, clauses: Clauses) -> int | None:
    """The part that a part with no noun speaks of: "Erguss: nein", "Der ZVK, der ..., ist weg"."""
    link, span = clauses.parts[number]
    if link is Link.BREAK or (link is not Link.COLON and clauses.has(span, Role.SIDE)):
        return None
    for earlier in range(number - 1, max(number - 4, -1), -1):
        if clauses.has_noun(clauses.parts[earlier].span):
            return earlier
        if clauses.parts[earlier].link is Link.BREAK:
            break
    return None


def _targets(span: range, clauses: Clauses) -> list[int]:
    """The nouns that a predicate refers to: the Pneu, not the drain, in "Pneu nach Drainage"."""
    free: list[int] = []
    attached: list[int] = []
    in_attachment = False
    for index in span:
        roles = clauses.roles[index]
        if clauses.is_noun(index):
            (attached if in_attachment else free).append(index)
            in_attachment = in_attachment and index + 1 < span.stop and clauses.is_noun(index + 1)
        elif Role.PREPOSITION in roles or Role.PLACE in roles:
            in_attachment = True
        elif Role.DEFINITE in roles and index > span.start:
            in_attachment = in_attachment or clauses.has([index - 1], Role.CHANGE)
            in_attachment = in_attachment or index - 1 in clauses.findings
        elif Role.VERB in roles:
            in_attachment = False
    if clauses.has(_before_noun(span, clauses), Role.CHANGE):
        return free[1:] if not attached else free
    return free or attached[-1:]


def _clause(cue: Hit, clauses: Clauses) -> range:
    """The cue's part, with those that "und" and "oder" join to it."""
    first = last = clauses.part_of[cue.first]
    joined = (Link.AND, Link.OR)
    limit = _LONGEST_LIST
    while first > max(last - limit, 0) and clauses.parts[first].link in joined:
        if clauses.has(clauses.parts[first - 1].span, Role.VERB):
            break
        first -= 1
    while last + 1 < min(first + limit, len(clauses.parts)) and clauses.parts[last + 1].link in joined:
        last += 1
    return range(clauses.parts[first].span.start, clauses.parts[last].span.stop)
