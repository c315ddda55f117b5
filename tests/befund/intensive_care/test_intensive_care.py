import pickle
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from befund import Labeler
from befund.intensive_care import IntensiveCare
from befund.labels import ICU, State
from befund.reports.report import Report
from befund.reports.status import Status
from tests.commands import befund, read_jsonl, table


def catheter_cases():
    for line in (Path(__file__).parent / "catheters.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            expected = line.strip("[]")
        elif line and not line.startswith("#"):
            yield line, expected


CASES = dict(catheter_cases())


@pytest.fixture(scope="module")
def rules():
    return Labeler("rules", label_set="icu")


@pytest.fixture(scope="module")
def neural():
    return Labeler(label_set="icu")


def positives(result):
    return {name for name, state in result.labels.items() if state is State.POSITIVE}


def cvc(result):
    found = positives(result)
    return "misplaced" if "Misplaced CVC" in found else "regular" if "CVC" in found else "none"


@pytest.mark.parametrize("spelled", [str, str.upper, lambda text: text.replace("ä", "ae")])
def test_catheters(rules, spelled):
    found = dict(zip(CASES, map(cvc, rules.label_many(map(spelled, CASES))), strict=True))
    assert found == CASES


def test_catheters_of_the_development_reports(rules, reference_data):
    records = read_jsonl(reference_data / "reports-de" / "development.jsonl")
    results = rules.label_many(record["text"] for record in records)
    assert list(map(cvc, results)) == [record["cvc"] for record in records]


@pytest.mark.parametrize("labeler", ["rules", "neural"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Infiltrat im rechten Unterfeld.", {"Infiltrates"}),
        ("Verschattung rechts basal, DD Infiltrat.", {"Infiltrates"}),
        ("V. a. Pneumonie links.", {"Infiltrates"}),
        ("Konsolidierung im Mittellappen.", {"Infiltrates"}),
        ("Narbige Verdichtung rechts apikal, kein Infiltrat.", set()),
        ("Streifige Verschattung links basal im Sinne einer Atelektase.", set()),
        ("Fragestellung: Infiltrat?\nBefund: Narbe im rechten Oberfeld.", set()),
        ("Fraglicher Erguss links. Kein Pneumothorax.", {"Pleural Effusion"}),
        ("Deutliche Stauung. Mantelpneumothorax rechts.", {"Congestion", "Pneumothorax"}),
        ("Herz und Lunge unauffällig.", set()),
    ],
)
def test_findings_are_binary(request, labeler, text, expected):
    result = request.getfixturevalue(labeler).label(text)
    assert result.labels == {
        name: State.POSITIVE if name in expected else State.NEGATIVE for name in ICU.classes
    }


def test_evidence_is_the_deciding_sentence(neural):
    text = "ZVK von rechts. Spitze im Vorhof. Narbe links. Infiltrat rechts. Kleiner Erguss."
    spans = neural.label(text, evidence=True).evidence
    assert {name: text[span.start : span.end] for name, span in spans.items()} == {
        "CVC": "ZVK von rechts.",
        "Misplaced CVC": "Spitze im Vorhof.",
        "Infiltrates": "Infiltrat rechts.",
        "Pleural Effusion": "Kleiner Erguss.",
    }
    assert neural.label(text).evidence == {}


def test_a_probability_covers_stated_and_suspected(neural, shipped, rules):
    text = "Fraglicher Erguss links. Narbe rechts apikal. ZVK regelrecht."
    own, chexpert = neural.label(text).probabilities, shipped.label(text).probabilities
    effusion = chexpert["Pleural Effusion"]
    chance = effusion[State.POSITIVE] + effusion[State.UNCERTAIN]
    assert own["Pleural Effusion"] == pytest.approx(
        {State.POSITIVE: chance, State.NEGATIVE: 1 - chance}, abs=1e-6
    )
    assert own["Infiltrates"][State.POSITIVE] < 0.5 < chexpert["Lung Opacity"][State.POSITIVE]
    assert "CVC" not in own
    assert rules.label(text).probabilities == {}


def test_a_refused_text_is_not_called_negative(rules):
    result = rules.label("")
    assert (result.status, set(result.labels.values())) == (Status.EMPTY, {State.BLANK})


def test_a_hospitals_cues_apply(rules, tmp_path):
    (tmp_path / "removal.txt").write_text("[after]\ngezupft")
    own = Labeler("rules", label_set="icu", phrases=tmp_path)
    assert [cvc(labeler.label("ZVK gezupft.")) for labeler in (rules, own)] == ["regular", "none"]


def test_it_can_be_sent_to_a_worker(shipped):
    text = "ZVK im Vorhof."
    copy = pickle.loads(pickle.dumps(IntensiveCare()))
    assert cvc(copy.label(Report(text), shipped.label(text), False)) == "misplaced"


@given(st.lists(st.sampled_from([*" ".join(CASES).split(), *",:()/?-"]), max_size=30))
def test_any_words_give_a_consistent_result(rules, words):
    found = positives(rules.label(" ".join(["ZVK", *words])))
    assert "CVC" in found or "Misplaced CVC" not in found


def test_the_command_writes_six_columns():
    text = "text\nPICC in der V. azygos. Kein Erguss.\n"
    (row,) = table(befund("label", "-", "--label-set", "icu", input=text.encode()).stdout)
    assert list(row) == ["id", *ICU.classes, "status"]
    assert [row[name] for name in ICU.classes] == ["0.0"] * 4 + ["1.0"] * 2
