"""Cut a text into tokens that keep their place in it."""

import re
from functools import lru_cache
from typing import NamedTuple

from befund.reports.abbreviations import Abbreviation, abbreviation
from befund.reports.spelling import fold
from befund.reports.wordlists import load_words

CUES = load_words("sentence_cues.txt")

# A token also ends at a mark with no blank after it: "Erguss.Kein Pneu", "Befund:Erguss".
_TOKEN = re.compile(r"(\s*+)((?:[^\s.!?:]++|[.!?:](?![^\W\d_]))++[.!?:]?|[.!?:])")
_LINE_BREAK = re.compile("\r\n|[\n\r\v\f\x85\u2028\u2029]")
_QUOTES = "\"'()[]„“”‚‘’«»*_"
_LONGEST_WORD = 60
_INFLECTED_ADJECTIVE = re.compile(
    r"(?:[a-z]{2}(?:ig|isch|lich|al|aer|oes|iv|iert|ell|ant|[iz]ent|end|haft|ekt|bar)"
    r"|^(?:gross|groesser|klein|kleiner|frisch|neu|alt|sicher|gering|akut|recht|link|ober|unter"
    r"|beid|diskret|umschrieben|ausgedehnt|manifest|frei|leicht|vermehrt))e[mnrs]?$"
)


class Token(NamedTuple):
    start: int
    end: int
    breaks: int  # line breaks before it
    spaced: bool  # whether white space precedes it
    text: str  # folded
    word: str  # folded, without punctuation around it
    mark: str  # the punctuation mark at its end, or ""


def tokenize(text: str) -> list[Token]:
    tokens = []
    breaks = 1
    for match in _TOKEN.finditer(text.rstrip()):
        gap, raw = match.groups()
        if gap != " ":
            breaks += len(_LINE_BREAK.findall(gap))
        spelled = _spell_cached(raw) if len(raw) <= _LONGEST_WORD else _spell(raw)
        if spelled[0]:
            tokens.append(Token(match.start(2), match.end(), breaks, bool(gap), *spelled))
            breaks = 0
    return tokens


def _spell(raw: str) -> tuple[str, str, str]:
    text = fold(raw)
    last = text.rstrip(_QUOTES)[-1:]
    return text, text.strip(_QUOTES + ".!?:,;"), last if last in ".!?:,;" else ""


_spell_cached = lru_cache(maxsize=1 << 15)(_spell)


def abbreviation_at(tokens: list[Token], index: int) -> Abbreviation | None:
    """The kind of abbreviation that ends with this token, be it "re.", "V. a." or "pulm.-ven."."""
    word = tokens[index].word
    if tokens[index].mark != "." or not tokens[index].text.endswith("."):
        return None
    if len(word) == 1:
        for first in range(max(index - 2, 0), index):
            letters = tokens[first : index + 1]
            dotted = ".".join(token.word for token in letters)
            if all(token.mark == "." for token in letters) and (kind := abbreviation(dotted)):
                return kind
    return _abbreviation_ending(word[-_LONGEST_WORD:])


@lru_cache(maxsize=1 << 15)
def _abbreviation_ending(word: str) -> Abbreviation | None:
    return abbreviation(re.split("[-/(<>]", word)[-1])


def is_function_word(token: Token) -> bool:
    return not token.mark and token.word in CUES["function words"]


def is_inflected_adjective(token: Token) -> bool:
    return not token.mark and bool(_INFLECTED_ADJECTIVE.search(token.word))
