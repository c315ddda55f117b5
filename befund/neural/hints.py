"""Give the encoder the rules' reading of a sentence as extra tokens, to weigh against the text."""

from tokenizers import Tokenizer

from befund.labels import CHEXPERT, State
from befund.reports.sentences import Sentence
from befund.rules import RuleLabeler

_OPENING = "[RULES]"
_TOKEN_OF: dict[tuple[str, State], str] = {
    (name, state): f"[{name}: {state}]"
    for name in CHEXPERT.classes
    for state in CHEXPERT.states_of(name)
    if state is not State.BLANK
}
HINT_TOKENS = (_OPENING, *_TOKEN_OF.values())


class RuleHints:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._rules = RuleLabeler()
        self._ids = tokenizer.get_vocab()

    def ids_for(self, sentence: Sentence) -> tuple[int, ...]:
        states = self._rules.label_sentence(sentence)
        tokens = [_OPENING, *sorted(_TOKEN_OF[pair] for pair in states.items())]
        return tuple(self._ids[token] for token in tokens)
