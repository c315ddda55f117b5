"""Tell German chest reports from other texts."""

import re
from collections.abc import Sequence
from functools import lru_cache

from befund.reports.sentences import Sentence
from befund.reports.spelling import fold
from befund.reports.status import Status
from befund.reports.wordlists import load_words

_LISTS = load_words("screening.txt")
_ANCHORS = {"=": "^{}$", ">": "^{}"}
_STEMS = {
    group.removesuffix(" stems"): re.compile(
        "|".join(_ANCHORS.get(stem[0], "{}").format(stem.lstrip("=>")) for stem in sorted(stems))
    )
    for group, stems in _LISTS.items()
    if group.endswith(" stems")
}
_WORD = re.compile(r"[^\W\d_]{1,60}")
_LATIN = re.compile("[a-z]")
_FEWEST_FOREIGN_WORDS = 2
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


def screen(text: str) -> Status:
    """NOT_GERMAN or NOT_CHEST on clear evidence, and OK in case of doubt."""
    words = set(_WORD.findall(fold(text)))
    if _is_foreign(words):
        return Status.NOT_GERMAN
    kinds = [_kinds(word) for word in words]
    other_part = any("other" in kind for kind in kinds)
    chest = any("chest" in kind and "weak chest" not in kind for kind in kinds)
    # "Randwinkel" is unmistakable, but "Zwerchfell" or "Infiltrat" only in company.
    chest = chest or sum("weak chest" in kind for kind in kinds) > _count(kinds, "other")
    return Status.NOT_CHEST if other_part and not chest else Status.OK


def last_chest_statement(sentences: Sequence[Sentence]) -> Sentence | None:
    """The last sentence that states something about the chest, or gives a normal verdict."""
    for sentence in reversed(sentences):
        clauses = () if sentence.is_question else _CLAUSE_END.split(sentence.folded)
        if any(map(_states_something, clauses)):
            return sentence
    return None


def _is_foreign(words: set[str]) -> bool:
    other_script = sum(not _LATIN.search(word) for word in words if len(word) > 1)
    foreign = len(words & _LISTS["foreign words"]) + other_script
    german = len(words & _LISTS["german words"])
    if other_script and other_script == len(words):
        return True
    return foreign >= _FEWEST_FOREIGN_WORDS and foreign > 2 * german


def _count(kinds: list[frozenset[str]], name: str) -> int:
    return sum(name in kind for kind in kinds)


def _states_something(folded: str) -> bool:
    kinds = [_kinds(word) for word in _WORD.findall(_TITLE_WORDS.sub(" ", folded))]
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


@lru_cache(maxsize=1 << 15)
def _kinds(word: str) -> frozenset[str]:
    """The groups of stems that occur in a word."""
    for harmless in _LISTS["not chest"]:
        word = word.replace(harmless, "-")
    return frozenset(kind for kind, stems in _STEMS.items() if stems.search(word))
