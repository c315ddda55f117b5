"""A trained BERT goes to int8 only on evidence."""

import random

import torch

from befund import Labeler
from befund.bundle import open_bundle
from befund.labels import CHEXPERT
from befund.reports.report import Report
from befund.runtime import cuda_graph_of
from befund.tables.columns import ColumnChoice
from export.labeler import export_labeler
from export.samples import Sample, read_sample
from tests import tiny
from training.labeler.model import LabelerCheckpoint

RNG = random.Random(1)
TEXTS = [tiny.draw_report(RNG)[0] for _ in range(200)]


def test_with_enough_reports_it_is_int8_and_batch_mates_change_nothing(tiny_teacher):
    manifest = open_bundle(tiny_teacher)
    assert manifest.card.precision == "int8"
    assert manifest.card.quality["int8 against float32, on 200 gold reports"]["mean F1 lost"] == 0
    assert cuda_graph_of(tiny_teacher / "model.onnx").name in manifest.checksums
    labeler = Labeler(tiny_teacher, device="cpu", threads=2)
    assert list(labeler.label_many(TEXTS)) == [labeler.label(text) for text in TEXTS]


def test_a_model_whose_labels_would_move_stays_float32(tiny_encoder, tmp_path, capsys):
    checkpoint = LabelerCheckpoint.from_encoder(str(tiny_encoder), CHEXPERT, 512)
    heads, labeler = checkpoint.model.eval().heads, checkpoint.labeler()
    # With the mean logit taken away, every label hangs on a small difference.
    logits = []
    heads.register_forward_hook(lambda *hooked: logits.append(hooked[-1]))
    labeler.label_reports(list(map(Report, TEXTS)))
    heads._forward_hooks.clear()
    heads.bias.data -= torch.cat(logits).mean(dim=0)
    export_labeler(checkpoint, tmp_path / "bundle", "name", "1", Sample(TEXTS))
    assert "int8 costs too much" in capsys.readouterr().err
    manifest = open_bundle(tmp_path / "bundle")
    assert manifest.card.precision == "float32"
    assert b"MatMulInteger" not in (tmp_path / "bundle/model.onnx").read_bytes()
    assert "float32.onnx" not in manifest.checksums


def test_the_check_prefers_reports_that_training_held_out(tmp_path):
    (tmp_path / "r.csv").write_text("id,text\n" + "".join(f"{n},Erguss {n}\n" for n in range(600)))

    def sampled(trained):
        ids = set(map(str, range(trained)))
        texts = read_sample(tmp_path / "r.csv", ColumnChoice(), CHEXPERT, trained_on=ids).texts
        return [int(text.split()[1]) for text in texts]

    assert sampled(300) == list(range(300, 600))
    assert sampled(450) == [*range(450, 600), *range(50)]
