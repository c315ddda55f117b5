from befund import Classifier, Labeler
from tests.commands import befund, free_ports, table


def test_the_demo_runs_through_and_every_answer_says_so(tmp_path):
    done = befund("demo", "--size", 0.15, "--port", free_ports(), cwd=tmp_path)
    assert done.stdout.count("DEMO") == 4
    assert not list(tmp_path.rglob("model_store"))
    demo = tmp_path / "runs/demo"
    assert (demo / "heatmap.png").read_bytes().startswith(b"\x89PNG")
    labeler, classifier = (demo / f"bundles/{n}-demo" for n in ("report-labeler", "cxr-classifier"))
    assert "DEMO" in Labeler(labeler).label("Kein Erguss.").notice
    assert "DEMO" in Classifier(classifier).classify(demo / "films/0.png").notice
    for printed in (
        befund("label", "-", "--model", labeler, input=b"Kein Erguss."),
        befund("classify", demo / "films/0.png", "--model", classifier),
    ):
        assert "DEMO" in table(printed.stdout)[0]["notice"]
