"""Give a pretrained encoder whole tokens for the words of a hospital's reports.

A general vocabulary spends several tokens on most of them, and time grows with the tokens.
"""

import json
from collections import Counter
from collections.abc import Sequence

import torch
from tokenizers import Tokenizer
from tokenizers.models import WordPiece

from befund.errors import BefundError
from befund.reports.report import Report
from befund.reports.spelling import clean
from training.labeler.data import TrainingReport
from training.labeler.model import LabelerCheckpoint
from training.labeler.vocabulary import common_words


def check_takes_words(checkpoint: LabelerCheckpoint) -> None:
    if not isinstance(checkpoint.tokenizer.model, WordPiece):
        raise BefundError("report_words needs an encoder with a WordPiece vocabulary, as BERT has.")


def add_report_words(
    checkpoint: LabelerCheckpoint, reports: Sequence[TrainingReport], most: int
) -> None:
    """Adds the words that save most tokens. Each starts as the blend of its former pieces."""
    tokenizer = checkpoint.tokenizer
    settings = json.loads(tokenizer.to_str())

    def words_in(text: str) -> list[str]:
        read = clean(Report(text).text)
        read = tokenizer.normalizer.normalize_str(read) if tokenizer.normalizer else read
        return [
            word for word, _ in tokenizer.pre_tokenizer.pre_tokenize_str(read) if word.isalpha()
        ]

    patients = common_words(reports, words_in)
    for added in tokenizer.get_added_tokens_decoder().values():
        del patients[added.content]
    pieces = {word: [token.id for token in tokenizer.model.tokenize(word)] for word in patients}
    savings = Counter({word: count * (len(pieces[word]) - 1) for word, count in patients.items()})
    chosen = [word for word, saved in savings.most_common(most) if saved]
    encoder = checkpoint.model.encoder
    first = encoder.config.vocab_size
    # On loading, an added token that this lacks would be renumbered, and share a new word's id.
    settings["model"]["vocab"] = tokenizer.get_vocab() | {
        word: first + offset for offset, word in enumerate(chosen)
    }
    table = encoder.resize_token_embeddings(first + len(chosen), mean_resizing=False).weight
    with torch.no_grad():
        for offset, word in enumerate(chosen):
            own = table[pieces[word]]
            # A mean is shorter than its parts, and would drown in the position's embedding.
            blend = torch.nn.functional.normalize(own.mean(dim=0), dim=0)
            table[first + offset] = blend * own.norm(dim=1).mean()
    checkpoint.tokenizer = Tokenizer.from_str(json.dumps(settings))
