import json
import shutil

import pytest
from PIL import Image

from bench.quality import agreement
from bench.served import Load, _Reply
from tests.commands import befund_here


def bench(folder, *arguments):
    assert befund_here("bench", *arguments, "--seconds", 0, "--threads", 1, "-o", folder) == 0
    return json.loads((folder / "bench.json").read_text())


def test_every_engine_runs_the_same_model_on_the_same_reports(tiny_teacher, tmp_path, capsys):
    (tmp_path / "damaged.onnx").write_text("x")
    engines = [f"--engine={name}" for name in ("eager", "onnx", "onnx-int8")]
    options = [
        "--batch-size=1",
        "--batch-size=8",
        "--clients=3",
        "--graph",
        tmp_path / "damaged.onnx",
    ]
    results = bench(
        tmp_path, tiny_teacher, "--inputs", tiny_teacher.with_name("gold.csv"), *engines, *options
    )
    titles = ["PyTorch eager", "plain ONNX", "plain ONNX int8", "befund"]
    assert [
        (row["batch_size"], row["length"], row["contender"]) for row in results["in_process"]
    ] == [
        (size, length, title)
        for size in (1, 8)
        for length in ("all", "short", "medium", "long")
        for title in titles
    ]
    assert list(results["left_out"]) == ["damaged"]
    for quality in results["quality"].values():
        assert quality["same labels"] == quality["mean F1"] == 1
    (served,) = results["served"]
    assert (served["clients"], served["failed"], served["agreement"]) == (3, 0, {"same labels": 1})
    assert {"processor", "torch", "onnxruntime"} <= results["machine"].keys()
    printed = capsys.readouterr().out
    assert "Through TorchServe" in printed
    assert "Erguss" not in printed + json.dumps(results)
    assert Image.open(tmp_path / "bench.png").width > 600


def test_a_bundle_without_its_weights_is_refused_by_name(tiny_teacher, tmp_path, capsys):
    bundle = shutil.copytree(
        tiny_teacher, tmp_path / "b", ignore=shutil.ignore_patterns("checkpoint")
    )
    assert befund_here("bench", bundle, "--no-server", "-o", tmp_path) == 1
    assert "has no checkpoint folder" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        ({"A": "positive", "B": "blank"}, {"same labels": 0.5}),
        ({"C": "positive"}, {}),
    ],
)
def test_agreement_counts_the_classes_that_both_have(found, expected):
    assert agreement({0: found}, {0: {"A": "positive", "B": "negative"}}) == expected


def test_a_server_that_refuses_a_good_report_has_failed():
    load = Load(["good", "bad"], {0: {"A": "positive"}, 1: {}}, 1)
    replies = [_Reply(number, 0.1, 422, b"") for number in (0, 1)]
    assert load._summary(replies, 1, 1, 1).failed == 1
