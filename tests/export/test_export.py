import shutil

import pytest
import torch
import transformers

from befund import BefundError
from befund.bundle import SHIPPED_LABELER
from befund.labels import CHEXPERT
from export import graph
from export.labeler import export_labeler
from training.labeler.model import LabelerCheckpoint


@pytest.mark.parametrize("fault", ["weights", "padding"])
def test_a_graph_that_disagrees_is_not_written(tiny_encoder, tmp_path, monkeypatch, fault):
    checkpoint = LabelerCheckpoint.from_encoder(str(tiny_encoder), CHEXPERT, 512)
    checkpoint.model.eval().heads.weight.data *= 20
    trace = graph.trace

    class Faulty(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = checkpoint.model

        def forward(self, input_ids, attention_mask):
            if fault == "padding":
                return self.model(input_ids, attention_mask.clamp(min=1))
            return self.model(input_ids, attention_mask) * 1.01

    monkeypatch.setattr(graph, "trace", lambda _, *rest: trace(Faulty(), *rest))
    with pytest.raises(BefundError, match="ONNX disagrees with PyTorch"):
        export_labeler(checkpoint, tmp_path / "bundle", "name", "1")
    assert not list(tmp_path.iterdir())


def test_a_graph_names_no_path_of_the_exporting_machine():
    assert b"site-packages" not in (SHIPPED_LABELER / "model.onnx").read_bytes()


def test_a_roberta_reads_its_longest_window(tiny_encoder, tmp_path):
    encoder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    config = transformers.RobertaConfig(
        vocab_size=32,
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        max_position_embeddings=34,
    )
    transformers.RobertaModel(config).save_pretrained(encoder)
    checkpoint = LabelerCheckpoint.from_encoder(str(encoder), CHEXPERT, 512)
    checkpoint.model.eval()
    assert checkpoint.card.reading.max_tokens == 32
    assert export_labeler(checkpoint, tmp_path / "bundle", "name", "1") < 1e-4
