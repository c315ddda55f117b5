import shutil

import pytest
import torch

from befund import BefundError
from befund.bundle import SHIPPED_LABELER, open_bundle, write_manifest
from befund.labels import CHEXPERT
from export import graph
from export.archive import ensure_labeler, read_archive
from export.labeler import export_labeler
from tests.commands import befund_here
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


def test_a_hospitals_own_archive_is_never_lost(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    own = shutil.copytree(SHIPPED_LABELER, tmp_path / "own")
    write_manifest(own, open_bundle(own).model_copy(update={"version": "own"}))
    assert befund_here("export", own) == 0
    archive = tmp_path / "model_store/report-labeler.mar"
    ensure_labeler(archive.parent)
    assert read_archive(archive).version == "own"
    assert befund_here("export") == 0
    assert read_archive(archive).version == open_bundle(SHIPPED_LABELER).version
    assert read_archive(tmp_path / "bundles/report-labeler-own.mar").version == "own"
