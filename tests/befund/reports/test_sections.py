import textwrap
import unicodedata
from collections.abc import Callable

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from befund.reports.sections import finding_sentences

QUICK = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def folded(text: str) -> list[str]:
    return [sentence.folded for sentence in finding_sentences(text)]


@pytest.mark.parametrize(
    "text",
    [
        "Anamnese: Sturz. Pneumonie.\nFieber.\nBefund: Kein Erguss.",
        "Klinik: Pneumonie Befund: Kein Erguss",
        "KLINIK\nPneumonie\n\nBEFUND\nKein Erguss",
        "Klinische Angaben/Fragestellung: Pneumonie.\nBefund und Beurteilung: Kein Erguss.",
        "Klinik: Sturz. Pneumonie.\nKein Erguss.",
        "Klinik:\nPneumonie\nKein Erguss.",
        "Klinik: Pneumonie. Stauung? Pneu? Kein Erguss.",
        "Indikation: Sturz. Pneumonie. Frage: Pneu? Kein Erguss.",
        "Diagnose: Pneumonie.\nBefund: Kein Erguss.",
        "Vorbefund vom 3.4.2020: Pneumonie. Stauung.\nBefund: Kein Erguss.",
        "Kein Erguss.\nEmpfehlung: CT. Danach Drainage.",
        "Kein Erguss. Procedere: Drainage.",
        "**Anamnese:** Pneumonie\n**Befund:** Kein Erguss",
    ],
)
def test_context_sections_are_dropped(text: str) -> None:
    assert folded(text) == ["kein erguss"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Im Vergleich zum Vorbefund: Erguss.", ["im vergleich zum vorbefund: erguss"]),
        ("Befund: Erguss.\nDiagnose: Pneumonie.", ["erguss", "pneumonie"]),
        ("Diagnose: Pneumonie.", ["pneumonie"]),
        ("Klinik: Fieber. Erguss. Stauung. Beurteilung: Ödem.", ["erguss", "stauung", "oedem"]),
        ("Erguss.\nEmpfehlung: CT.\nStauung.", ["erguss", "stauung"]),
        ("Klinik: Fieber und Husten seit drei Tagen\nKein Pneu. Erguss.", ["kein pneu", "erguss"]),
        ("Herz: normal\nLunge: frei", ["herz: normal", "lunge: frei"]),
    ],
)
def test_findings_are_never_lost(text: str, expected: list[str]) -> None:
    assert folded(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Frage: Erguss?\nPneu links.\nKnöcherner Befund: Keine Fraktur.",
        "Frage: Erguss?\nPneu links.\nBefund vom 12.03.2024\nelektronisch signiert",
        "Klinik:\nFragestellung:\nPneu links.\nHerz schlank.",
    ],
)
def test_a_footer_a_label_or_an_empty_field_makes_no_history(text: str) -> None:
    assert "pneu links" in folded(text)


def test_an_appended_earlier_report_is_dropped_with_its_headings() -> None:
    text = "Befund: Kein Pneu.\n\nVorbefund vom 01.02.:\nBefund: Pneu links.\nBeurteilung: Pneu."
    assert folded(text) == ["kein pneu"]


@pytest.mark.parametrize("above", ["", "Klinik: Dyspnoe seit der Anlage am Vormittag\n"])
def test_a_history_on_the_longest_line_does_not_swallow_the_next(above: str) -> None:
    text = f"{above}Fragestellung: Komplikation nach der Punktion\nSchmaler Pneu. Kein Erguss."
    assert folded(text) == ["schmaler pneu", "kein erguss"]


SENTENCES = [
    "Keine höhergr. pulmonalvenöse Stauung.",
    "Das Herz ist mäßig vergrößert.",
    "Ein Pneumothorax lässt sich nicht abgrenzen.",
    "Kein Nachweis von Ergüssen, Infiltraten oder Rundherden.",
    "V. a. Fraktur der 7. Rippe re. lateral.",
    "Streifige Belüftungsstörungen bds. basal, a. e. Dystelektasen.",
    "ZVK von rechts mit Spitze in der V. cava superior.",
    "Pleuraerguss? Nein.",
]
reports = st.lists(st.sampled_from(SENTENCES), min_size=4, max_size=8).map(
    lambda sentences: "Klinik: Fieber, Übelkeit.\nBefund: " + " ".join(sentences)
)
RESPELLINGS: list[Callable[[str], str]] = [
    str.upper,
    str.lower,
    lambda text: text.translate({228: "ae", 246: "oe", 252: "ue", 220: "Ue", 223: "ss"}),
    lambda text: unicodedata.normalize("NFD", text),
    lambda text: text.replace("\n", "\r\n"),
    lambda text: text.replace(" ", "\u00a0"),
    lambda text: text.removesuffix("."),
]


@QUICK
@given(reports, st.lists(st.sampled_from(RESPELLINGS), min_size=1, max_size=3, unique=True))
def test_spelling_does_not_matter(text: str, respellings: list[Callable[[str], str]]) -> None:
    changed = text
    for respell in respellings:
        changed = respell(changed)
    assert folded(changed) == folded(text)


@QUICK
@given(reports, st.integers(35, 100))
def test_hard_wrapping_does_not_matter(text: str, width: int) -> None:
    wrapped = "\n".join(textwrap.fill(line, width) for line in text.splitlines())
    assert folded(wrapped) == folded(text)


@QUICK
@given(st.text("aü1 .:?-\n\r(\u00ad") | st.text())
def test_sentences_of_any_text_are_ordered_and_not_empty(text: str) -> None:
    end = 0
    for sentence in finding_sentences(text):
        assert end <= sentence.start < sentence.end <= len(text)
        assert sentence.folded
        end = sentence.end
