"""The compact transformer: small, with a vocabulary of its own, and reading single sentences."""

import transformers
from pydantic import Field, PositiveInt
from tokenizers import Tokenizer

from befund.cards import LabelerCard, Reading
from befund.labels import LabelSet
from befund.neural.hints import HINT_TOKENS
from training.labeler.model import LabelerCheckpoint, TokenPooledModel, new_encoder
from training.labeler.vocabulary import CLS_ID, PAD_ID, SEP_ID
from training.recipe import Schedule

_HEAD_SIZE = 32


class CompactRecipe(Schedule):
    vocabulary_size: PositiveInt
    width: int = Field(gt=0, multiple_of=_HEAD_SIZE)
    layers: PositiveInt
    max_tokens: int = Field(ge=16, le=512)
    dropout: float = Field(ge=0, lt=1)
    piece_split_rate: float = Field(ge=0, lt=1)


def new_compact(
    recipe: CompactRecipe, tokenizer: Tokenizer, label_set: LabelSet, language: str
) -> LabelerCheckpoint:
    """Untrained. The rules read German only, so only there do they give hints."""
    has_hints = language == "de"
    if has_hints:
        tokenizer.add_special_tokens(list(HINT_TOKENS))
    config = compact_config(tokenizer.get_vocab_size(), recipe.width, recipe.layers, recipe.dropout)
    reading = Reading(
        unit="sentence",
        max_tokens=recipe.max_tokens,
        pad_id=PAD_ID,
        rule_hints=has_hints,
        language=language,
    )
    card = LabelerCard(label_set=label_set, reading=reading, pooling="tokens", trained_on="")
    return LabelerCheckpoint(TokenPooledModel(new_encoder(config), label_set), tokenizer, card)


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
