"""The encoders again, for export only: the same weights, with less work around them.

A traced encoder spends a third of its time on masks, slices and transposes. These forms call ONNX
Runtime's fused attention instead. The parity check holds them to the original.
"""

import copy
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from torch.nn import ModuleList

from training.labeler.model import LabelerCheckpoint, LabelerModel

_BERT_FAMILY = ("bert", "roberta", "xlm-roberta", "camembert")
_CONTRIB_VERSION = 1


def lean_form(checkpoint: LabelerCheckpoint) -> LabelerModel:
    """The model itself, if its encoder is of another kind."""
    original, config = checkpoint.model, checkpoint.model.encoder.config
    lean: torch.nn.Module
    if config.model_type in _BERT_FAMILY and checkpoint.card.pooling == "cls":
        lean = _BertForCls(original.encoder)
    elif checkpoint.card.pooling == "tokens":
        lean = _Compact(original.encoder)
    else:
        return original
    model = copy.copy(original)
    model._modules = {**original._modules, "encoder": lean}
    return model


class _BertForCls(torch.nn.Module):
    """The heads read only the CLS state, so the last layer computes only that row."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.source = encoder

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> SimpleNamespace:
        states, mask = self.source.embeddings(input_ids=input_ids), attention_mask.int()
        layers = self.source.encoder.layer
        for layer in layers:
            rows = states[:, :1] if layer is layers[-1] else states
            own = layer.attention.self
            attended = _attention(
                own.query(rows), own.key(states), own.value(states), mask, own.num_attention_heads
            )
            states = layer.attention.output(attended, rows)
            states = layer.output(layer.intermediate(states), states)
        return SimpleNamespace(last_hidden_state=states)


class _Compact(torch.nn.Module):
    """The compact labeler's ModernBERT: full attention in every layer, and no biases."""

    # Windows are far shorter, and the tables of angles are stored in the graph.
    _MOST_POSITIONS = 1024

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.source = encoder
        self.heads = encoder.config.num_attention_heads
        angles = torch.outer(
            torch.arange(self._MOST_POSITIONS).float(), encoder.rotary_emb.full_attention_inv_freq
        )
        self.cos, self.sin = angles.cos(), angles.sin()
        self.attention_inputs = ModuleList(
            _SplitLinear(layer.attn.Wqkv, 3) for layer in encoder.layers
        )
        self.mlp_inputs = ModuleList(_SplitLinear(layer.mlp.Wi, 2) for layer in encoder.layers)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> SimpleNamespace:
        states, mask = self.source.embeddings(input_ids=input_ids), attention_mask.int()
        for layer, attention_inputs, mlp_inputs in zip(
            self.source.layers, self.attention_inputs, self.mlp_inputs, strict=True
        ):
            query, key, value = attention_inputs(layer.attn_norm(states))
            attended = _attention(self._rotate(query), self._rotate(key), value, mask, self.heads)
            states = states + layer.attn.Wo(attended)
            inner, gate = mlp_inputs(layer.mlp_norm(states))
            states = states + layer.mlp.Wo(layer.mlp.act(inner) * gate)
        return SimpleNamespace(last_hidden_state=self.source.final_norm(states))

    def _rotate(self, vectors: Tensor) -> Tensor:
        first_position = torch.zeros(1, dtype=torch.int64)
        return _fused("RotaryEmbedding", (vectors, first_position, self.cos, self.sin), self.heads)


class _SplitLinear(torch.nn.Module):
    """Splitting the weights is done once, on export; splitting the result, on every run."""

    def __init__(self, layer: torch.nn.Linear, count: int) -> None:
        super().__init__()
        self.weights = [part.T.contiguous() for part in layer.weight.detach().chunk(count)]

    def forward(self, states: Tensor) -> list[Tensor]:
        return [states @ weight for weight in self.weights]


def _attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, heads: int) -> Tensor:
    return _fused("MultiHeadAttention", (query, key, value, None, mask), heads)


def _fused(operator: str, inputs: tuple[Any, ...], heads: int) -> Tensor:
    """An operator of ONNX Runtime whose result is shaped like its first input."""
    return torch.onnx.ops.symbolic(
        f"com.microsoft::{operator}",
        inputs,
        {"num_heads": heads},
        dtype=inputs[0].dtype,
        shape=inputs[0].shape,
        version=_CONTRIB_VERSION,
    )
