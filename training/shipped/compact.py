"""The compact transformer and its training."""

import random
import zlib
from dataclasses import replace
from pathlib import Path

import torch
import transformers
from pydantic import PositiveInt

from befund.cards import LabelerCard, Reading
from befund.labels import CHEXPERT
from befund.neural.batches import TokenIds
from befund.neural.hints import HINT_TOKENS, RuleHints
from befund.reports.sentences import Sentence
from befund.reports.spelling import fold
from training.corpus import Passage, labels_of, read_corpus
from training.hardware import Hardware
from training.labeler.model import LabelerCheckpoint, TokenPooledModel, new_encoder
from training.labeler.task import Example, LabelerTask, targets_of
from training.loop import fit
from training.recipe import Schedule
from training.run_folder import CHECKPOINT_FOLDER, claimed, fingerprint
from training.shipped.augmentation import Augmenter
from training.shipped.vocabulary import CLS_ID, PAD_ID, SEP_ID, PieceSplitter, learn_vocabulary

_VALIDATION_PERCENT = 5
_HEAD_SIZE = 32


class CompactRecipe(Schedule):
    vocabulary_size: PositiveInt
    width: PositiveInt
    layers: PositiveInt
    max_tokens: PositiveInt
    dropout: float
    piece_split_rate: float
    hint_dropout: float


def train_compact(recipe: CompactRecipe, hardware: Hardware, folder: Path) -> None:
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


def _new_checkpoint(recipe: CompactRecipe, training: list[Passage]) -> LabelerCheckpoint:
    tokenizer = learn_vocabulary((passage.text for passage in training), recipe.vocabulary_size)
    tokenizer.add_special_tokens(list(HINT_TOKENS))
    torch.manual_seed(recipe.seed)
    config = compact_config(tokenizer.get_vocab_size(), recipe.width, recipe.layers, recipe.dropout)
    card = LabelerCard(
        label_set=CHEXPERT,
        reading=Reading(
            unit="sentence", max_tokens=recipe.max_tokens, pad_id=PAD_ID, rule_hints=True
        ),
        pooling="tokens",
        trained_on=f"{len(training):,} invented German report sentences, model-written and "
        "model-labelled for befund. No real report.",
        notice="A hospital must validate this model on its own reports before it relies on it.",
    )
    return LabelerCheckpoint(TokenPooledModel(new_encoder(config), CHEXPERT), tokenizer, card)


def compact_config(
    vocabulary_size: int, width: int, layers: int, dropout: float
) -> transformers.PretrainedConfig:
    # Rotary positions: with little text, word order is learned far sooner from relative ones.
    return transformers.ModernBertConfig(
        vocab_size=vocabulary_size,
        hidden_size=width,
        intermediate_size=2 * width,
        num_hidden_layers=layers,
        num_attention_heads=width // _HEAD_SIZE,
        layer_types=["full_attention"] * layers,
        rope_parameters={
            kind: {"rope_type": "default", "rope_theta": 200.0}
            for kind in ("full_attention", "sliding_attention")
        },
        embedding_dropout=dropout,
        mlp_dropout=dropout,
        pad_token_id=PAD_ID,
        cls_token_id=CLS_ID,
        bos_token_id=CLS_ID,
        sep_token_id=SEP_ID,
        eos_token_id=SEP_ID,
    )
