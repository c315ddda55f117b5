"""Vary the training sentences without changing what their labels mean."""

import random
import re
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from befund.rules.phrase_files import OTHER
from training.corpus import CLASS_CODES, Passage, joined

_HERE = Path(__file__).parent
_WORD = re.compile(r"[a-z]+")
_LONG_WORD = re.compile(r"[a-z]{7,}")
_JOINS = (". ", ". ", ". ", "; ", ", ")
_OPENINGS = (
    "im vergleich zur voraufnahme",
    "gegenueber der vu vom 12.03.",
    "im verlauf",
    "aktuell",
    "heute",
    "nebenbefundlich",
    "zusammenfassend",
    "im uebrigen",
    "roe-thorax:",
    "roentgen-thorax bei aufnahme:",
    "thorax p.a.:",
    "thorax im liegen:",
    "thorax in 2 ebenen:",
    "lunge und pleura:",
    "kontrolle am 2. postop. tag:",
)

# How often each change is made.
_SWAP_FINDING = 0.35
_SWAP_SYNONYM = 0.3
_JOIN = 0.25
_ADD_OPENING = 0.07
_ADD_UNKNOWN_WORD = 0.06
_MISTYPE_WORD = 0.03
_CUT_WORD = 0.015


class Augmenter:
    """Works on folded text."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self.passages = passages
        findings = tomllib.loads((_HERE / "findings.toml").read_text("utf-8"))
        self.nouns = {CLASS_CODES[code]: f["nouns"].split() for code, f in findings.items()}
        self.stems = {CLASS_CODES[code]: f["stems"].split() for code, f in findings.items()}
        self.class_of = {noun: name for name, nouns in self.nouns.items() for noun in nouns}
        lines = (_HERE / "synonyms.list").read_text("utf-8").splitlines()
        groups = [line.split(" | ") for line in lines if not line.startswith("#")]
        self.synonyms = {phrase: group for group in groups for phrase in group}
        longest_first = sorted(self.synonyms, key=len, reverse=True)
        self.synonym_pattern = re.compile(
            rf"(?<![a-z.-])(?:{'|'.join(map(re.escape, longest_first))})(?![a-z.-])"
        )

    def vary(self, passage: Passage, rng: random.Random) -> Passage:
        varied = self._reword(passage, rng)
        if rng.random() < _JOIN:
            varied = self._join(varied, self._reword(rng.choice(self.passages), rng), rng)
        if rng.random() < _ADD_UNKNOWN_WORD:
            varied = replace(varied, text=_with_unknown_adjective(varied.text, rng))
        if not passage.is_context and rng.random() < _ADD_OPENING:
            varied = replace(varied, text=f"{rng.choice(_OPENINGS)} {varied.text}")
        text = _LONG_WORD.sub(lambda word: _misspell(word[0], rng), varied.text)
        return replace(varied, text=text.rstrip(". "))

    def _reword(self, passage: Passage, rng: random.Random) -> Passage:
        for noun in _WORD.findall(passage.text):
            if noun in self.class_of and rng.random() < _SWAP_FINDING:
                passage = self.swap_finding(passage, noun, rng.choice(list(self.nouns)), rng)

        def synonym(found: re.Match[str]) -> str:
            return rng.choice(self.synonyms[found[0]]) if rng.random() < _SWAP_SYNONYM else found[0]

        return replace(passage, text=self.synonym_pattern.sub(synonym, passage.text))

    def swap_finding(self, passage: Passage, noun: str, new: str, rng: random.Random) -> Passage:
        """Put another class's noun in a noun's place, and move the state with it."""
        old = self.class_of[noun]
        if self._words_about(old, passage.text) != [noun]:
            return passage
        if old not in passage.states and not passage.is_context:
            return passage
        if new in passage.states or self._words_about(new, passage.text) not in ([], [noun]):
            new = old
        states = {new if name == old else name: state for name, state in passage.states.items()}
        text = re.sub(rf"\b{noun}\b", rng.choice(self.nouns[new]), passage.text)
        return replace(passage, text=text, states=states)

    def _words_about(self, name: str, text: str) -> list[str]:
        stems = () if name == OTHER else self.stems[name]
        return [word for word in _WORD.findall(text) if any(stem in word for stem in stems)]

    def _join(self, first: Passage, second: Passage, rng: random.Random) -> Passage:
        """Two sentences in one window, as when the splitter misses a boundary."""
        if first.text.endswith("?"):
            return joined([first, second], " ")
        # After a comma, a list or a history would run on into the second sentence.
        is_plain = not (first.is_context or second.is_context) and len(second.text.split()) > 2
        return joined([first, second], rng.choice(_JOINS) if is_plain else ". ")


def _with_unknown_adjective(text: str, rng: random.Random) -> str:
    """Real reports hold words that the corpus lacks, and these must not sway a label."""
    syllables = (rng.choice("bdfglmnprstv") + rng.choice("aeiou") for _ in range(rng.randint(2, 3)))
    adjective = "".join(syllables) + rng.choice(["le", "te", "re", "ler", "ser", "ven", "nte"])
    words = text.split()
    words.insert(rng.randrange(len(words)), adjective)
    return " ".join(words)


def _misspell(word: str, rng: random.Random) -> str:
    draw = rng.random()
    if draw >= _MISTYPE_WORD + _CUT_WORD:
        return word
    if draw < _CUT_WORD:
        return word[: rng.randint(max(5, len(word) - 5), len(word) - 2)] + "."
    at = rng.randrange(1, len(word) - 1)
    letter, following = word[at], word[at + 1]
    dropped, swapped, doubled = following, following + letter, letter + letter + following
    typed = rng.choice([dropped, swapped, doubled, rng.choice("aeinrstlkcm") + following])
    return word[:at] + typed + word[at + 2 :]
