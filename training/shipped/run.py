"""Train the shipped labeler on the invented sentences."""

import random
import zlib
from dataclasses import replace
from pathlib import Path

import torch

from befund.labels import CHEXPERT
from befund.neural.batches import TokenIds
from befund.neural.hints import RuleHints
from befund.reports.sentences import Sentence
from befund.reports.spelling import fold
from training.corpus import Passage, labels_of, read_corpus
from training.hardware import Hardware
from training.labeler.compact import CompactRecipe, new_compact
from training.labeler.model import LabelerCheckpoint
from training.labeler.task import Example, LabelerTask, targets_of
from training.labeler.vocabulary import PieceSplitter, learn_vocabulary
from training.loop import fit
from training.run_folder import CHECKPOINT_FOLDER, claimed, fingerprint
from training.shipped.augmentation import Augmenter

_VALIDATION_PERCENT = 5


class ShippedRecipe(CompactRecipe):
    hint_dropout: float


def train_shipped(recipe: ShippedRecipe, hardware: Hardware, folder: Path) -> None:
    passages = list(map(_as_read, read_corpus()))
    training = [passage for passage in passages if not is_held_out(passage)]
    augmenter = Augmenter(training)
    checkpoint = _new_checkpoint(recipe, training)
    splitter = PieceSplitter(checkpoint.tokenizer, recipe.piece_split_rate)

    hints = RuleHints(checkpoint.tokenizer)

    def tokens(passage: Passage) -> TokenIds:
        return tuple(checkpoint.tokenizer.encode(passage.text).ids)

    def hinted(passage: Passage) -> TokenIds:
        return tokens(passage) + hints.ids_for(Sentence(0, len(passage.text), passage.text))

    def draw(passage: Passage, rng: random.Random) -> Example:
        varied = augmenter.vary(passage, rng)
        # Always given the hints, the model would copy them and never learn to read.
        ids = tokens(varied) if rng.random() < recipe.hint_dropout else hinted(varied)
        return _example(splitter.split(ids, rng), varied)

    validation = [_example(hinted(passage), passage) for passage in filter(is_held_out, passages)]
    with claimed(folder, recipe, fingerprint(passages)):
        if (folder / CHECKPOINT_FOLDER).exists():
            return
        task = LabelerTask(checkpoint, lambda rng: [draw(p, rng) for p in training], validation)
        loss = fit(task, recipe, hardware, folder / "sentences")
        quality = {f"{len(validation)} held-out training sentences": {"loss": round(loss, 4)}}
        checkpoint.card = checkpoint.card.model_copy(update={"quality": quality})
        checkpoint.save(folder / CHECKPOINT_FOLDER)


def _as_read(passage: Passage) -> Passage:
    return replace(passage, text=fold(passage.text).rstrip(". "))


def is_held_out(passage: Passage) -> bool:
    """By the text, so that a sentence written twice is on one side."""
    return zlib.crc32(_as_read(passage).text.encode()) % 100 < _VALIDATION_PERCENT


def _example(ids: TokenIds, passage: Passage) -> Example:
    return Example([ids], targets_of(labels_of(passage), CHEXPERT))


def _new_checkpoint(recipe: ShippedRecipe, training: list[Passage]) -> LabelerCheckpoint:
    tokenizer = learn_vocabulary((passage.text for passage in training), recipe.vocabulary_size)
    torch.manual_seed(recipe.seed)
    checkpoint = new_compact(recipe, tokenizer, CHEXPERT, "de")
    described = {
        "trained_on": f"{len(training):,} invented German report sentences, model-written and "
        "model-labelled for befund. No real report.",
        "notice": "A hospital must validate this model on its own reports before it relies on it.",
    }
    return replace(checkpoint, card=checkpoint.card.model_copy(update=described))
