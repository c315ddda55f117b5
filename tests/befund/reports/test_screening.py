import pytest

from befund.reports.report import Report
from befund.reports.screening import screen
from befund.reports.sections import finding_sentences
from befund.reports.statements import last_chest_statement
from befund.reports.status import Status


@pytest.mark.parametrize(
    "text",
    [
        "The lungs are clear. No pleural effusion or pneumothorax.",
        "No pneumothorax or effusion.",
        "Pas d'épanchement pleural. Silhouette cardiaque de taille normale.",
        "Non versamento pleurico. Ombra cardiaca nei limiti.",
        "Sin derrame pleural. Silueta cardíaca normal.",
        "No pneumothorax.",
        "Geen pleuravocht. Normale hartgrootte.",
        "Лёгочные поля без очаговых теней.",
    ],
)
def test_other_languages(text: str) -> None:
    assert screen(Report(text)) is Status.NOT_GERMAN


@pytest.mark.parametrize(
    "text",
    [
        "Handgelenk links in 2 Ebenen: distale Radiusfraktur.",
        "Knie rechts: kein Erguss, keine Fraktur.",
        "Schädel: Kalotte intakt, Sinus frontalis frei belüftet, Nasennebenhöhlen frei.",
        "Abdomen im Stehen: keine freie Luft unter dem Zwerchfell, kein Ileus.",
        "Klinik für Kardiologie\nKnie rechts\nBefund: Kein Erguss.",
        "Anamnese: Herzinsuffizienz.\nBefund: Becken unauffällig.",
        "Klinik: Sturz auf das Knie.\nBefund: Keine Fraktur.",
        "Schmerzen im Sprunggelenk. Keine Fraktur.",
    ],
)
def test_other_parts_of_the_body(text: str) -> None:
    assert screen(Report(text)) is Status.NOT_CHEST


@pytest.mark.parametrize(
    "text",
    [
        "Pneumothorax",
        "Fraktur",
        "Fraktur der 5. Rippe.",
        "Klavikulafraktur links.",
        "BWS in 2 Ebenen: Sinterung.",
        "Erguss, zwei Querfinger hoch.",
        "Vor Knie-TEP. Herz normal groß, keine Stauung.",
        "Fluid lung, kein Erguss, Tube in situ.",
        "Klinik: Vor Hüft-TEP.\nBefund: Kein Erguss, kein Infiltrat.",
        "Infiltrat links. Arthrose der Schulter.",
        "Links fingerbreiter Erguss.",
        "Fractura costae VI et VII sinistra.",
    ],
)
def test_doubtful_texts_pass(text: str) -> None:
    assert screen(Report(text)) is Status.OK


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Normalbefund", True),
        ("Thorax o.B.", True),
        ("Kein pathologischer Befund.", True),
        ("Thorax innerhalb der Norm.", True),
        ("Herz schlank.", True),
        ("Kein Erguss.", True),
        ("Thorax in 2 Ebenen. Lunge frei.", True),
        ("ZVK regelrecht, bitte fixieren.", True),
        ("Befund folgt", False),
        ("Thorax in 2 Ebenen", False),
        ("Röntgen Herz und Lunge p.a.", False),
        ("Thorax im Liegen, regelrechte Belichtung.", False),
        ("Untersuchung storniert", False),
        ("Test", False),
        ("Pneumothorax?", False),
        ("Frage nach Erguss.", False),
        ("Klinik: Pneumonie", False),
        ("", False),
    ],
)
def test_describes_chest(text: str, expected: bool) -> None:
    assert bool(last_chest_statement(finding_sentences(text))) is expected
