"""Tell sentences that state something about the chest from titles, questions and placeholders."""

import re
from collections.abc import Sequence

from befund.reports.sentences import Sentence
from befund.reports.spelling import fold
from befund.reports.word_kinds import WORD, kinds_of

_NORMAL_VERDICT = re.compile(
    r"\bo\. ?(?:p\. ?)?b\b|^(?:\w+:? )?ob$"
    r"|\b(?:kein|ohne)\w* (?:\S+ ){0,3}(?:pathol|krankhaft|auffaelli|besonderheit|akut)"
    r"|\bohne befund$"
)
_REQUEST = re.compile(
    r"\b(?:frage|fragestellung|bitte|erbeten|empfohlen|angefordert|zum ausschluss)\b"
    r"|\bnicht (?:durchgefuehrt|erfolgt|erschienen|moeglich)$"
)
_CLAUSE_END = re.compile(r";|, (?=bitte)")
_ORGAN = re.compile(r"\b(?:herz|lungen?)\b")
_STATEMENT = re.compile(r"\b(?:kein\w*|ohne|weder|nein)\b")
# "Herz und Lunge in 2 Ebenen" is a title.
_TITLE_WORDS = re.compile(
    r"\b(?:roe|roentgen\w*|herz|lungen?|und|de[rs]|in|im|am|vom|zwei|ebenen?|eb|stehen|liegen|sitzen"
    r"|stehend|liegend|seitlich|seitl|lat|aufnahme|untersuchung|ap|pa|[a-z])\b"
)


def last_chest_statement(sentences: Sequence[Sentence]) -> Sentence | None:
    """The last sentence that states something about the chest, or gives a normal verdict."""
    for sentence in reversed(sentences):
        if is_chest_statement(sentence.folded):
            return sentence
    return None


def is_chest_statement(folded: str) -> bool:
    return not folded.endswith("?") and any(map(_states_something, _CLAUSE_END.split(folded)))


def reads_like_findings(cell: str) -> bool:
    """For a table's cell, which may be of any length. Its start is enough."""
    return is_chest_statement(fold(cell[:1000]))


def calls_something_normal(sentences: Sequence[Sentence]) -> bool:
    """Naming the chest is not enough to call it normal, as in "Lunge nicht beurteilbar"."""
    return any(_reassures(s.folded) and is_chest_statement(s.folded) for s in sentences)


def _reassures(folded: str) -> bool:
    kinds = frozenset[str]().union(*map(kinds_of, WORD.findall(folded)))
    is_worded = bool(_STATEMENT.search(folded) or _NORMAL_VERDICT.search(folded))
    return is_worded or not kinds.isdisjoint(("verdict", "normal"))


def _states_something(folded: str) -> bool:
    kinds = [kinds_of(word) for word in WORD.findall(_TITLE_WORDS.sub(" ", folded))]
    found = frozenset[str]().union(*kinds)
    denies = bool(_STATEMENT.search(folded))
    if ("placeholder" in found or _REQUEST.search(folded)) and not denies:
        return False
    if any("title" not in kind and not kind.isdisjoint(("chest", "ambiguous")) for kind in kinds):
        return True
    # "Herz schlank": an organ with more than a title's words around it.
    if _ORGAN.search(folded) and any("title" not in kind for kind in kinds):
        return True
    return "technique" not in found and ("verdict" in found or bool(_NORMAL_VERDICT.search(folded)))
