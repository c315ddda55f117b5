import pytest
import torch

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
