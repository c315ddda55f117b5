"""How far a cue reaches through lists and attachments, in either direction."""

from collections.abc import Iterator

from befund.rules.clauses import ATTACHING, Clauses, Link
from befund.rules.lexicon import Hit
from befund.rules.phrase_files import Cue, Role

_LONGEST_LIST = 10
_LONGEST_ITEM = 3
_LONGEST_QUOTATION = 40
_ADJECTIVE_ENDINGS = ("ige", "igen", "iger", "sche", "schen", "scher", "ten", "ale", "alen", "eren")
_NOUN_ENDINGS = ("ie", "ion", "ung", "op", "age", "sturz", "trauma", "unfall")
_CLOSING_WORDS = ("ja", "pos", "rueckl", "bds", "beidseits", "re", "li", "rechts", "links")
_JOINED = (Link.AND, Link.OR)


def forward(cue: Hit, clauses: Clauses) -> Iterator[int]:
    """The words after a cue: "kein Erguss, Infiltrat oder Pneumothorax"."""
    home = clauses.part_of[cue.last]
    span = range(cue.last + 1, clauses.parts[home].span.stop)
    announced = not span and clauses.words[span.stop : span.stop + 1] == [":"]
    for number in range(home + 1, home + _LONGEST_LIST):
        governed = _governed(span, cue, clauses)
        yield from governed
        if number == len(clauses.parts):
            return
        link, following = clauses.parts[number]
        cut_off = range(governed.stop, span.stop)
        if _ends_list(cut_off, link, clauses) or (cue.topic == Cue.PAST and cut_off):
            return
        pending = number == home + 1 and link is not Link.BREAK and _awaits_noun(span, clauses)
        listed = announced and link is not Link.BREAK and not clauses.has_cue(following)
        if not (pending or listed or _continues_list(number, cue, clauses)):
            return
        span = following


def _governed(span: range, cue: Hit, clauses: Clauses) -> range:
    """The span, up to where it turns to something that exists: "kein Pneu | nach Drainage"."""
    seen = False
    for index in span:
        if _turns(index, index == span.start, seen, cue, clauses):
            return range(span.start, index)
        seen = seen or index in clauses.findings
    return span


def _turns(index: int, first: bool, seen: bool, cue: Hit, clauses: Clauses) -> bool:
    roles = clauses.roles[index]
    if other := clauses.cue_at.get(index):
        return seen and other.topic == Cue.NEGATION
    if Role.VERB in roles:
        return seen
    if cue.topic == Cue.CONTEXT:
        return False
    if cue.topic == Cue.PAST and not first and clauses.words[index - 1].endswith(_NOUN_ENDINGS):
        return True
    if Role.CHANGE in roles:
        return index not in clauses.attributes
    if Role.WITH in roles or Role.PREPOSITION in roles:
        if cue.topic == Cue.UNCERTAINTY:
            return seen and Role.WITH not in roles
        return seen or cue.topic == Cue.NEGATION
    if Role.DEFINITE in roles and not first and cue.topic != Cue.REMOVAL:
        passes = clauses.has([index - 1], Role.EVIDENCE, Role.PLACE, Role.VERB, Role.FILLER)
        return not passes and (seen or cue.topic == Cue.NEGATION)
    return seen and (Role.PLACE in roles or index in clauses.structures)


def _ends_list(cut_off: range, link: Link, clauses: Clauses) -> bool:
    """Whether the next item continues what was cut off: "kein Pneu bei Port | und ZVK"."""
    if clauses.has(cut_off[:1], Role.CHANGE):
        return clauses.has_noun(cut_off)
    exists = clauses.has(cut_off[:1], Role.PREPOSITION, Role.WITH, Role.VERB)
    return exists and link is not Link.OR and clauses.has_noun(cut_off)


def _awaits_noun(span: range, clauses: Clauses) -> bool:
    """As in "keine frischen, | dislozierten Frakturen"."""
    if not span or clauses.has_noun(span):
        return not span
    last = clauses.words[span[-1]]
    return last.endswith(_ADJECTIVE_ENDINGS) or last in ("von", "auf", "fuer")


def _continues_list(number: int, cue: Hit, clauses: Clauses) -> bool:
    """ "Kein Erguss, Infiltrat oder Pneu" is a list; "Kein Erguss, Kardiomegalie" is not."""
    items = number - clauses.part_of[cue.last] - 1
    for link, span in clauses.parts[number : number + _LONGEST_LIST]:
        if link is Link.OR:
            return clauses.words[span.start - 1] != "/" or not _is_slashed(number, clauses)
        if link is Link.AND:
            return not _is_statement(span, cue, clauses)
        if link is not Link.COMMA or _is_statement(span, cue, clauses):
            break
        items += clauses.is_bare(span)
    return items >= 2 and clauses.is_bare(clauses.parts[number].span)


def _is_slashed(number: int, clauses: Clauses) -> bool:
    """Whether slashes separate whole statements: "keine Stauung / kein Pneu / Kardiomegalie"."""
    nearby = clauses.parts[max(number - 1, 0) : number + 2]
    return any(link is Link.OR and clauses.has_cue(span[:1]) for link, span in nearby)


def _is_statement(span: range, cue: Hit, clauses: Clauses) -> bool:
    if clauses.has_cue(span) or clauses.has(span[:1], Role.DEFINITE):
        return True
    if span[-1] in clauses.attributes and not clauses.structures.isdisjoint(span[:-1]):
        return True
    if cue.topic == Cue.NEGATION:
        return clauses.has(span, Role.DETAIL, Role.CHANGE, Role.SIDE, Role.NEW, Role.ASIDE)
    return clauses.has(span, Role.CHANGE, Role.VERB, Role.ASIDE)


def backward(cue: Hit, clauses: Clauses) -> Iterator[int]:
    """The nouns before a cue: "Erguss und Pneumothorax sind nicht nachweisbar"."""
    home = number = clauses.part_of[cue.first]
    span = _after_last_cue(range(clauses.parts[home].span.start, cue.first), clauses)
    answers_label = clauses.parts[home].link is Link.COLON
    if clauses.is_empty(clauses.before_attachment(span)) and (
        answers_label or not _targets(span, clauses)
    ):
        subject = _subject_part(home, clauses)
        if subject is None:
            return
        number, span = subject, clauses.parts[subject].span
    yield from _targets(span, clauses)
    in_list = number != home and answers_label
    for later in range(number, max(number - _LONGEST_LIST, 0), -1):
        (link, span), earlier = clauses.parts[later], clauses.parts[later - 1].span
        if clauses.has(clauses.before_noun(span), Role.VERB):
            return
        if clauses.words[span.start - 1] == "/" and not clauses.is_noun(earlier[-1]):
            return  # "Pneumonie links / Erguss nein"
        if not _extends_list(link, earlier, in_list, clauses):
            return
        in_list = True
        yield from _targets(earlier, clauses)


def _after_last_cue(span: range, clauses: Clauses) -> range:
    """Only the last noun of "Stauung nein Erguss | fraglich" is left for the cue."""
    unattached = clauses.before_attachment(span)
    last_noun = next((i for i in reversed(unattached) if i in clauses.findings), span.start)
    for index in reversed(range(span.start + 1, last_noun)):
        answered = index in clauses.cue_at or clauses.words[index] in _CLOSING_WORDS
        if answered and index - 1 in clauses.findings:
            return range(index + 1, span.stop)
    return span


def _extends_list(link: Link, earlier: range, in_list: bool, clauses: Clauses) -> bool:
    if link is Link.OR:
        return True
    if link is Link.AND:
        described = earlier[-1] in clauses.attributes or clauses.has(earlier[-1:], Role.DETAIL)
        return not described and earlier[-1] not in clauses.cue_at
    return (
        link is Link.COMMA
        and in_list
        and len(earlier) <= _LONGEST_ITEM
        and clauses.is_bare(earlier)
    )


def _subject_part(number: int, clauses: Clauses) -> int | None:
    """The part that a part with no noun speaks of: "Erguss: nein", "Der ZVK, der ..., ist weg"."""
    link, span = clauses.parts[number]
    has_own_topic = clauses.has(span, Role.SIDE) or clauses.has_noun(span)
    if link is not Link.COLON and has_own_topic:
        return None
    if link is Link.BREAK and not clauses.is_empty(span):
        return None
    for earlier in range(number - 1, max(number - 4, -1), -1):
        link, span = clauses.parts[earlier]
        inserted = link is Link.COMMA and earlier == number - 1 and _is_inserted(earlier, clauses)
        if clauses.has_noun(span) and not inserted:
            return earlier
        if link is Link.BREAK:
            break
    return None


def _is_inserted(number: int, clauses: Clauses) -> bool:
    """As in "Rundherde sind, | soweit bei Infiltraten beurteilbar, | nicht vorhanden"."""
    span, before, after = (clauses.parts[number + offset].span for offset in (0, -1, 1))
    if clauses.words[span.start] == "ob":
        return False
    if clauses.has(span[:1], Role.SUBORDINATE) or clauses.has(before[-1:], Role.VERB):
        return True
    relative = clauses.has(span[:1], Role.DEFINITE) and not clauses.has(before, Role.VERB)
    return relative and clauses.has(after[:1], Role.VERB)


def _targets(span: range, clauses: Clauses) -> list[int]:
    """The nouns that a predicate refers to: the Pneu, not the drain, in "Pneu nach Drainage"."""
    free: list[int] = []
    attached: list[int] = []
    in_attachment = False
    for index in span:
        roles = clauses.roles[index]
        if clauses.is_noun(index):
            (attached if in_attachment else free).append(index)
            in_attachment = in_attachment and index + 1 in span and clauses.is_noun(index + 1)
        elif Role.CHANGE in roles or not roles.isdisjoint(ATTACHING):
            # No attachment in "der im CT bekannte Herd".
            follows_article = index - 1 == span.start and clauses.has([index - 1], Role.DEFINITE)
            attributive = follows_article and Role.CHANGE not in roles
            in_attachment = index not in clauses.attributes and not attributive
        elif Role.DEFINITE in roles and index - 1 in clauses.findings:
            in_attachment = True
        elif Role.VERB in roles:
            in_attachment = False
    if not free and clauses.has(span[:1], *ATTACHING):
        return attached[-1:]  # "Bei Adipositas Erguss nicht auszuschließen"
    return free or [index for index in span if index in clauses.attributes]


def whole_clause(cue: Hit, clauses: Clauses) -> range:
    """The cue's part with its lists and subordinate clauses: "CT empfohlen, um ..."."""
    home = first = last = clauses.part_of[cue.first]
    while first > max(home - _LONGEST_LIST, 0) and _leads_into(first, clauses):
        first -= 1
    while last + 1 < min(home + _LONGEST_LIST, len(clauses.parts)) and _trails(last + 1, clauses):
        last += 1
    return range(clauses.parts[first].span.start, clauses.parts[last].span.stop)


def _leads_into(number: int, clauses: Clauses) -> bool:
    link, earlier = clauses.parts[number].link, clauses.parts[number - 1].span
    if link is Link.COMMA:
        return clauses.words[earlier.start] == "ob"
    return link in _JOINED and not clauses.has(earlier, Role.VERB)


def _trails(number: int, clauses: Clauses) -> bool:
    link, span = clauses.parts[number]
    if link is Link.COMMA:
        return clauses.has(span[:1], Role.SUBORDINATE) or clauses.is_bare(span)
    return link in (*_JOINED, Link.COLON)


def onward(cue: Hit, clauses: Clauses) -> Iterator[int]:
    """From the cue's part until the report turns to the present: "laut Vorbefund ..., | heute"."""
    start = clauses.span_at(cue.first).start
    for index in range(start, min(start + _LONGEST_QUOTATION, len(clauses.words))):
        if index > cue.last and (Role.NOW in clauses.roles[index] or clauses.words[index] == ";"):
            return
        yield index
