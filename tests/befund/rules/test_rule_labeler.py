import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from befund import Labeler
from befund.labels import CHEXPERT, State
from befund.reports.sections import finding_sentences
from befund.rules import RuleLabeler
from training.corpus import CLASS_CODES

WHOLE = Labeler("rules")
LABELER = RuleLabeler()
SIGNS = {State.POSITIVE: "+", State.NEGATIVE: "-", State.UNCERTAIN: "?"}


def label(text: str) -> dict[str, State]:
    return WHOLE.label(text).labels


def codes(text: str) -> set[str]:
    states = label(text)
    stated = ((code, states.get(name)) for code, name in CLASS_CODES.items())
    return {code + SIGNS[state] for code, state in stated if state in SIGNS}


MENTIONS = [
    ("Zunehmende Konsolidation des Schlüsselbeinbruchs.", "fracture+"),
    ("Große knotige Struma.", ""),
    ("Tubus i.O. Pneumothorax links.", "device+ ptx+"),
    ("Herz i. O., Erguss links.", "heart- effusion+"),
    ("Der vom Notarzt gelegte ZVK endet in der oberen Hohlvene.", "device+"),
    ("Drainage wie empfohlen zurückgezogen, kein Pneu.", "device+ ptx-"),
    ("Laut Notarzt Pneumothorax rechts. Kein Erguss.", "effusion-"),
    ("Lungenentz. rechts, Wasser in der Lunge.", "pneumonia+ edema+"),
    ("Klavikula-# links.", "fracture+"),
    ("Auftrag #12, Rippe #5 intakt.", ""),
    ("Nicht verkalkter Rundherd links.", "lesion+"),
    ("Unterlappenteilatelektase links.", "atelectasis+"),
    ("Seropneumothorax rechts.", "ptx+ effusion+"),
    ("Perikarderguss und Weichteilödem.", ""),
    ("Kein Pleura- oder Perikarderguss.", "effusion-"),
    ("Weder Pleuraerguss noch -verdickung.", "effusion- pleura-"),
    ("Konsolidierte Rippenfraktur.", "fracture+"),
    ("Rundliche Verdichtung im Oberfeld.", "lesion+"),
    ("Postentzündliche Narbe.", "opacity+"),
    ("Kein Pnuemothorax, kleiner Pleuraergus.", "ptx- effusion+"),
    ("Geringe Mediastinalverbreiterung.", "mediastinum+"),
]
STRUCTURES = [
    ("Herz nicht höhergradig verbreitert.", "heart-"),
    ("Cor nicht wesentlich vergrößert.", "heart-"),
    ("Mediastinum nicht relevant verbreitert.", "mediastinum-"),
    ("Herz nicht nennenswert vergrößert.", "heart-"),
    ("Herz nicht weiter vergrößert.", "heart+"),
    ("Cor ↑, kein Erguss.", "heart+ effusion-"),
    ("Mediastinum in normalen Grenzen.", "mediastinum-"),
    ("Herz- und Mediastinalschatten verbreitert.", "heart+ mediastinum+"),
    ("Verbreiterung von Herz und Mediastinum.", "heart+ mediastinum+"),
    ("Herz, Hili und Mediastinum unauffällig.", "heart- mediastinum-"),
    ("Herz linksbetont, nicht vergrößert.", "heart-"),
    ("Herz linksbetont, Aorta verbreitert.", ""),
    ("Normal großes, aortal konfiguriertes Herz.", "heart-"),
    ("Herz grenzwertig groß.", "heart?"),
    ("Herzgröße im Liegen nicht beurteilbar.", "heart?"),
    ("Herz verbreitert, das Mediastinum nicht.", "heart+ mediastinum-"),
    ("Infiltrat hinter dem Herzen vergrößert.", "opacity+"),
    ("Eine Verbreiterung des Mediastinums fehlt.", "mediastinum-"),
    ("Randwinkel frei, Lunge anliegend.", "effusion- ptx-"),
    ("Linker Sinus nicht frei.", "effusion?"),
]
NEGATION = [
    ("Stauungszeichen fehlten.", "edema-"),
    ("Ein Pneumothorax trat nicht auf.", "ptx-"),
    ("Der Erguss ist abgeflossen.", "effusion-"),
    ("Der Erguss ist teilweise abgeflossen.", "effusion+"),
    ("Eine Heilung der Fraktur ist nicht erkennbar.", "fracture+"),
    ("Zuvor nicht sichtbarer Rundherd rechts.", "lesion+"),
    ("Atelektase rechts / Pneu nein", "atelectasis+ ptx-"),
    ("Die Aufnahme schließt einen Erguss aus.", "effusion-"),
    ("Die Aufnahme schließt einen Erguss nicht aus.", "effusion?"),
    ("Die Aufnahmen schließen einen Erguss nicht aus.", "effusion?"),
    ("Kein Erguss, Infiltrat oder Pneumothorax.", "effusion- opacity- ptx-"),
    ("Kein Erguss, Infiltrat links basal.", "effusion- opacity+"),
    ("Kein Pneu und geringer Erguss links.", "ptx- effusion+"),
    ("Kein Pneu bei liegender Drainage.", "ptx- device+"),
    ("Kein Anhalt für Rezidiv oder Metastasen.", "lesion-"),
    ("Kein Infiltrat im Sinne einer Pneumonie.", "opacity- pneumonia-"),
    ("Keine Zunahme von Erguss oder Stauung.", "effusion+ edema+"),
    ("Keine Dislokation des Katheters.", "device+"),
    ("Erguss und Stauung bestehen jedoch nicht.", "effusion- edema-"),
    ("Pneu nach Drainageanlage nicht mehr nachweisbar.", "ptx- device+"),
    ("Ein Erguss kann ausgeschlossen werden.", "effusion-"),
    ("Die Fraktur ist nicht disloziert.", "fracture+"),
    ("Erguss vollständig rückgebildet, ebenso die Stauung.", "effusion- edema-"),
    ("Erguss fast vollständig rückgebildet.", "effusion+"),
    ("Rechts kein Erguss, links ein kleiner.", "effusion+"),
    ("Erguss rechts, links keiner.", "effusion+"),
    ("Erguss: nein\nPneu: -\nStauung: ja", "effusion- ptx- edema+"),
    ("Erguss? Nein.", "effusion-"),
    ("Infiltratfreie Lungen.", "opacity-"),
    ("Drainage entfernt.", "device-"),
    ("Drainage entfernt, ZVK unverändert.", "device+"),
    ("Tubus 3 cm von der Carina entfernt.", "device+"),
]
UNCERTAINTY = [
    ("Rechts wohl gekammerter Erguss.", "effusion+"),
    ("Erguss nicht exkludierbar.", "effusion?"),
    ("Das Bild legt eine Pneumonie nahe.", "pneumonia?"),
    ("Verschattung, DD Atelektase.", "opacity+ atelectasis?"),
    ("V. a. Pneumonie mit Begleiterguss.", "pneumonia? effusion?"),
    ("Kein V. a. Pneumonie.", "pneumonia-"),
    ("Ein Erguss kann nicht ausgeschlossen werden.", "effusion?"),
    ("Erguss nicht abzugrenzen, aber nicht auszuschließen.", "effusion?"),
    ("Die Verdichtung ist mit einer Pneumonie vereinbar.", "opacity+ pneumonia?"),
    ("Pneumonieverdächtiges Infiltrat.", "opacity+ pneumonia?"),
    ("Wohl maligner Erguss.", "effusion+"),
    ("Erguss oder Schwiele links.", "effusion? pleura?"),
    ("Kein neues Infiltrat.", "opacity?"),
    ("Alter der Fraktur nicht beurteilbar.", "fracture+"),
    ("Verschattung links, Pneumonie?", "opacity+ pneumonia?"),
]
CONTEXT = [
    ("Laut Röntgen besteht ein Erguss.", "effusion+"),
    ("Fieber, Pneumonie?", ""),
    ("Frage nach Erguss oder Stauung.", ""),
    ("Erguss links, CT zum Ausschluss einer Fraktur empfohlen.", "effusion+"),
    ("Laut Vorbefund Erguss, Stauung.", ""),
    ("Laut Vorbefund Erguss, heute nicht mehr nachweisbar.", "effusion-"),
    ("Z. n. Pneumonie.", ""),
    ("Z. n. Rippenfraktur.", "fracture+"),
    ("Z. n. Gastrektomie kleine Ergüsse.", "effusion+"),
]


@pytest.mark.parametrize(
    ("text", "expected"), MENTIONS + STRUCTURES + NEGATION + UNCERTAINTY + CONTEXT
)
def test_states(text: str, expected: str) -> None:
    assert codes(text) == set(expected.split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Kein Erguss. Fraglicher Erguss.", "effusion?"),
        ("Erguss rechts. Fraglicher Erguss links. Kein Erguss.", "effusion+"),
    ],
)
def test_the_strongest_mention_wins(text: str, expected: str) -> None:
    assert codes(text) == {expected}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Normalbefund.", State.POSITIVE),
        ("ZVK regelrecht. Kein Pneumothorax.", State.POSITIVE),
        ("Kein Emphysem.", State.POSITIVE),
        ("Kein Erguss. Aortensklerose.", State.BLANK),
        ("Kein Erguss. Hili verplumpt.", State.BLANK),
        ("Kein Erguss. Gibbus.", State.BLANK),
        ("Kein Erguss. Skoliose und sonst nichts.", State.BLANK),
        ("Fraglicher Erguss.", State.BLANK),
        ("Befund folgt.", State.BLANK),
        ("", State.BLANK),
    ],
)
def test_no_finding(text: str, expected: State) -> None:
    states = label(text)
    assert tuple(states) == CHEXPERT.classes
    assert states["No Finding"] is expected


def test_a_sentence_gives_its_non_blank_classes() -> None:
    sentences = finding_sentences("Thorax im Stehen. Kein Erguss. Skoliose. Pneumothorax.")
    assert [LABELER.label_sentence(sentence) for sentence in sentences] == [
        {"No Finding": State.POSITIVE},
        {"No Finding": State.POSITIVE, "Pleural Effusion": State.NEGATIVE},
        {},
        {"Pneumothorax": State.POSITIVE},
    ]


def test_the_labeler_can_be_sent_to_another_process() -> None:
    assert pickle.loads(pickle.dumps(WHOLE)).label("Kein Erguss.") == WHOLE.label("Kein Erguss.")


PIECES = "kein nicht Erguss Herz groß ZVK entfernt DD oder und bei der ob ist laut , : ; ? ( ) - /"


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES.split()), max_size=12).map(" ".join))
def test_any_order_of_words_is_labelled_the_same_in_capitals(text: str) -> None:
    assert label(text.upper()) == label(text)


@pytest.mark.parametrize(
    "unit", ["kein Erguss ", "Herz, ", "kein Pneu oder ", "Befund: ", "a.", "x", " ", "-\n", "1. "]
)
def test_the_longest_texts_are_read_to_their_end(unit: str) -> None:
    text = unit * (99_900 // len(unit)) + "\n\nBefund: Fraktur."
    assert label(text)["Fracture"] is State.POSITIVE
