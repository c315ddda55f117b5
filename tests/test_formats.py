"""A bundle of each released format still gives its known answers. Never write these again."""

import json
import shutil

import pytest

from befund import BefundError, Classifier, Labeler
from befund.bundle import FORMAT_VERSION, GRAPH_FILE, KNOWN_IMAGE_FILE, MANIFEST_FILE, open_bundle
from tests.commands import ROOT, befund_here

FORMATS = [ROOT / "tests/formats" / str(number) for number in range(1, FORMAT_VERSION + 1)]


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_each_format_gives_its_known_answers(folder):
    labeler, known_reports = (
        Labeler(folder / "labeler"),
        open_bundle(folder / "labeler").known_answers,
    )
    assert [labeler.label(k.text).labels for k in known_reports] == [
        k.labels for k in known_reports
    ]
    assert labeler.label("Erguss links.").labels["Pleural Effusion"] == "positive"
    bundle = folder / "classifier"
    findings = Classifier(bundle).classify(bundle / KNOWN_IMAGE_FILE).findings
    expected = pytest.approx(open_bundle(bundle).known_answers[0].probabilities, abs=1e-4)
    assert {name: score.probability for name, score in findings.items()} == expected


@pytest.mark.parametrize(("kind", "load"), [("labeler", Labeler), ("classifier", Classifier)])
def test_a_damaged_or_newer_bundle_is_refused_by_name(tmp_path, kind, load):
    bundle = shutil.copytree(FORMATS[-1] / kind, tmp_path / "ours")
    with (bundle / GRAPH_FILE).open("ab") as graph:
        graph.write(b"\0")
    with pytest.raises(BefundError, match=r"ours is damaged: model\.onnx"):
        load(bundle)
    assert befund_here("export", bundle, "--model-store", tmp_path / "store") == 1
    assert not (tmp_path / "store").exists()
    (bundle / MANIFEST_FILE).write_text(json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(BefundError, match=f"ours has bundle format {FORMAT_VERSION + 1}"):
        load(bundle)
