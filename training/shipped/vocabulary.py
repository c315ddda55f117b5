"""A subword vocabulary learned from the training sentences."""

import json
import random
import string
from collections.abc import Iterable

from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

from befund.neural.batches import TokenIds

SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]")
PAD_ID, CLS_ID, SEP_ID = map(SPECIAL_TOKENS.index, ("[PAD]", "[CLS]", "[SEP]"))


def learn_vocabulary(texts: Iterable[str], size: int) -> Tokenizer:
    """Pieces carry no word-start mark, so "erguss" is one token alone and in every compound."""
    tokenizer = Tokenizer(models.BPE(unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.BertPreTokenizer(), pre_tokenizers.Digits(individual_digits=True)]
    )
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
