import shutil

import pytest

from befund import BefundError, Labeler, State, Status
from befund.bundle import SHIPPED_LABELER, open_bundle
from befund.labels import CHEXPERT
from befund.reports.status import MAX_REPORT_CHARACTERS
from befund.results import LabelledReport

REPORT = "Klinik: Pneumonie?\nBefund: Herz vergrößert. Kein Pneumothorax. V. a. Erguss links."


@pytest.fixture(params=[None, "rules"], ids=["shipped", "rules"], scope="module")
def labeler(request):
    return Labeler(request.param)


def stated(result):
    return {name: state for name, state in result.labels.items() if state is not State.BLANK}


def test_reads_each_state(labeler):
    result = labeler.label(REPORT)
    assert tuple(result.labels) == CHEXPERT.classes
    assert stated(result) == {
        "Cardiomegaly": "positive",
        "Pneumothorax": "negative",
        "Pleural Effusion": "uncertain",
    }


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("", Status.EMPTY),
        (" -\n", Status.EMPTY),
        (None, Status.EMPTY),
        (float("nan"), Status.EMPTY),
        ("a" * (MAX_REPORT_CHARACTERS + 1), Status.TOO_LONG),
        ("Herz vergrÃ¶ÃŸert", Status.UNREADABLE),
        ("Herz vergr\ufffdert", Status.UNREADABLE),
        (r"{\rtf1 Herz vergr\'f6\'dfert}", Status.UNREADABLE),
        ("Befund folgt.", Status.NO_STATEMENT),
        ("Herzzentrum\nBefund folgt.", Status.NO_STATEMENT),
        ("Lungen unverändert zur Voraufnahme.", Status.NO_STATEMENT),
        ("Herz vergr??ert.", Status.UNREADABLE),
        ("Pneumothorax?", Status.NO_STATEMENT),
        ("The lungs are clear and there is no pleural effusion.", Status.NOT_GERMAN),
        ("Handgelenk rechts in 2 Ebenen: Distale Radiusfraktur.", Status.NOT_CHEST),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_no_chest_report_gets_a_status_and_no_label(labeler, text, status):
    result = labeler.label(text)
    assert (result.status, stated(result)) == (status, {})


def test_a_finding_at_the_end_of_a_long_report_counts(labeler):
    result = labeler.label("Kein Pneumothorax links. " * 3000 + "Pneumothorax rechts.")
    assert stated(result) == {"Pneumothorax": "positive"}


def test_results_keep_their_order_around_bad_texts(labeler):
    results = list(labeler.label_many(["Erguss links.", "", "Kein Erguss."] * 400))
    states = [result.labels["Pleural Effusion"] for result in results]
    assert states == ["positive", "blank", "negative"] * 400


def test_no_finding_never_stands_beside_a_finding():
    labeler = Labeler("rules")
    labels = dict.fromkeys(CHEXPERT.classes, State.BLANK)
    labels |= {"No Finding": State.POSITIVE, "Edema": State.UNCERTAIN}
    labeler._reader.label_reports = lambda *_: [LabelledReport(labels)]
    assert stated(labeler.label("Fragliche Stauung.")) == {"Edema": "uncertain"}


def test_missing_cuda_is_an_error(shipped):
    if shipped.device == "cuda":
        pytest.skip("CUDA works here")
    with pytest.raises(BefundError, match="CUDA was asked for"):
        Labeler(device="cuda")


def test_the_shipped_bundle_is_small_and_says_what_it_is(shipped):
    manifest = open_bundle(SHIPPED_LABELER)
    assert sum(path.stat().st_size for path in SHIPPED_LABELER.rglob("*")) <= 25_000_000
    assert "invented" in manifest.card.trained_on
    assert "validate" in manifest.card.notice
    for known in manifest.known_answers:
        assert shipped.label(known.text).labels == known.labels


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.onnx", "x", "model.onnx is missing or fails its checksum"),
        ("bundle.json", "{", "bundle.json cannot be read"),
        ("bundle.json", '{"format_version": 99}', "Upgrade befund"),
    ],
)
def test_a_damaged_bundle_is_refused(tmp_path, name, content, message):
    bundle = shutil.copytree(SHIPPED_LABELER, tmp_path / "bundle")
    (bundle / name).write_text(content)
    with pytest.raises(BefundError, match=message):
        Labeler(bundle)


@pytest.mark.parametrize(
    "line_break", ["<br>", "~", "_x000D_\n", "<br />", '</p><p class="a">', "\\.br\\", "\\r\\n"]
)
def test_markup_from_an_export_is_not_read_as_words(labeler, line_break):
    text = REPORT.replace("\n", line_break).replace("ö", "&ouml;").replace("Kein", "<b>Kein</b>")
    result = labeler.label(text + "\0\0", evidence=True)
    assert result.labels == labeler.label(REPORT).labels
    span = result.evidence["Cardiomegaly"]
    assert text[span.start : span.end] == "Herz vergr&ouml;ßert."


def test_evidence_points_into_the_text_as_given(labeler):
    text = "Klinik: Pneu?\r\nBefund:\u00a0Herz vergro\u0308ßert. Links kein Erguss. Erguss rechts."
    result = labeler.label(text, evidence=True)
    assert {name: text[span.start : span.end] for name, span in result.evidence.items()} == {
        "Cardiomegaly": "Herz vergro\u0308ßert.",
        "Pleural Effusion": "Erguss rechts.",
    }
    assert not labeler.label(text).evidence


def test_the_evidence_of_no_finding_is_the_verdict(labeler):
    text = "Kein Erguss.\nBeurteilung: Unauffälliger Thorax.\nMit freundlichen Grüßen"
    span = labeler.label(text, evidence=True).evidence["No Finding"]
    assert text[span.start : span.end] == "Unauffälliger Thorax."


def test_labels_pass_up_to_parents_on_request_and_denials_do_not():
    result = Labeler(propagate=True).label("Kein Infiltrat. V. a. Pneumonie. Herz normal groß.")
    assert stated(result) == {
        "Pneumonia": "uncertain",
        "Consolidation": "uncertain",
        "Lung Opacity": "uncertain",
        "Cardiomegaly": "negative",
    }
