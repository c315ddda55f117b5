"""A subword vocabulary learned from training text, without its rare words."""

import json
import random
import string
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

from befund.neural.batches import TokenIds
from befund.reports.report import Report
from befund.tables.columns import key
from training.labeler.data import TrainingReport

SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]")
PAD_ID, CLS_ID, SEP_ID = map(SPECIAL_TOKENS.index, ("[PAD]", "[CLS]", "[SEP]"))
FEWEST_PATIENTS = 10
# More than a long stay in intensive care leaves.
FEWEST_REPORTS = 200
_WORDS = pre_tokenizers.Sequence(
    [pre_tokenizers.BertPreTokenizer(), pre_tokenizers.Digits(individual_digits=True)]
)


def common_words(
    reports: Sequence[TrainingReport], words_in: Callable[[str], Iterable[str]]
) -> Counter[str]:
    """The words that many patients share, with how many do.

    A vocabulary made of these alone holds no rare word, and no name that points to one patient.
    """
    words_of: defaultdict[str, set[str]] = defaultdict(set)
    for report in reports:
        words_of[report.patient].update(words_in(report.text))
    # Without a patient column, each text stands for its patient.
    are_known = any(report.patient != key(report.text) for report in reports)
    fewest = FEWEST_PATIENTS if are_known else FEWEST_REPORTS
    patients = Counter(word for words in words_of.values() for word in words)
    return Counter({word: count for word, count in sorted(patients.items()) if count >= fewest})


def finding_words(text: str) -> list[str]:
    """As a compact labeler's tokenizer gets them."""
    return [word for s in Report(text).findings for word, _ in _WORDS.pre_tokenize_str(s.folded)]


def learn_vocabulary(texts: Iterable[str], size: int) -> Tokenizer:
    """Pieces carry no word-start mark, so "erguss" is one token alone and in every compound."""
    tokenizer = Tokenizer(models.BPE(unk_token="[UNK]"))
    tokenizer.pre_tokenizer = _WORDS
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        special_tokens=list(SPECIAL_TOKENS),
        initial_alphabet=list(string.ascii_lowercase + string.digits),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", SEP_ID), ("[CLS]", CLS_ID))
    return tokenizer


class PieceSplitter:
    """Undo merges at random, so that the model also knows a word in the pieces of an unseen one.

    The tokenizer's own dropout does the same, but cannot be seeded.
    """

    def __init__(self, tokenizer: Tokenizer, rate: float) -> None:
        ids = tokenizer.get_vocab()
        merges = json.loads(tokenizer.to_str())["model"]["merges"]
        self.parts = {ids[left + right]: (ids[left], ids[right]) for left, right in merges}
        self.rate = rate

    def split(self, ids: TokenIds, rng: random.Random) -> TokenIds:
        pieces: list[int] = []
        for piece in ids:
            if piece in self.parts and rng.random() < self.rate:
                pieces += self.split(self.parts[piece], rng)
            else:
                pieces.append(piece)
        return tuple(pieces)
