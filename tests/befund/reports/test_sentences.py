import pytest

from befund.reports.sentences import Sentence, split_passages


def split_sentences(text):
    return [p.content for p in split_passages(text) if isinstance(p.content, Sentence)]


def folded(text: str) -> list[str]:
    return [sentence.folded for sentence in split_sentences(text)]


@pytest.mark.parametrize(
    "text",
    [
        "Keine höhergr. Stauung.",
        "Keine höhergrad. Stauung.",
        "Keine kardiopulm. Dekompensation.",
        "Keine pulm.-ven. Stauung.",
        "V. a. Pneumonie.",
        "V.a. Pneumonie, z.B. nach Aspiration.",
        "Kein Erguss od. Pneu.",
        "Infiltrat re. basal.",
        "Schmaler Erguss rechts, li. kein Erguss.",
        "Gering vergr. Herz.",
        "Fraktur der 7. Rippe.",
        "Frakturen der 4. bis 6. Rippe.",
        "7. Rippe frakturiert.",
        "Seit dem 12.03. rückläufiger Erguss.",
        "Spitze 2.5 cm über der Carina.",
        "Erguss? Nein.",
        "Infiltrat? Nicht nachweisbar.",
        "Pneumothorax:\nnein",
        "Kein Nachweis von\nErgüssen.",
        "Kein Erguss,\nInfiltrat oder Pneu.",
        "Kein Pleura-\nerguss.",
        "Keine höhergradige\nStauung.",
    ],
)
def test_one_sentence_stays_whole(text: str) -> None:
    assert len(folded(text)) == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Kein Erguss. Herz groß.", ["kein erguss", "herz gross"]),
        ("Kein Erguss.Herz groß", ["kein erguss", "herz gross"]),
        ("Erguss re. Kein Pneu.", ["erguss re", "kein pneu"]),
        ("Ergüsse bds. Cor normal.", ["erguesse bds", "cor normal"]),
        ("Herz o.B. Erguss links.", ["herz o.b", "erguss links"]),
        ("Sinterung BWK 7. Erguss links.", ["sinterung bwk 7", "erguss links"]),
        ("HTQ 0,58. Erguss links.", ["htq 0,58", "erguss links"]),
        ("Erguss? Kein Pneu.", ["erguss?", "kein pneu"]),
        ("1. Erguss. 2. Kein Pneu.", ["erguss", "kein pneu"]),
        ("- Erguss\n• Stauung\n3) Pneu", ["erguss", "stauung", "pneu"]),
        ("kein Pneu\nErguss links\nStauung", ["kein pneu", "erguss links", "stauung"]),
        ("Pneumothorax:\nErguss: nein", ["pneumothorax:", "erguss: nein"]),
        ("Befund: Herz: normal.", ["herz: normal"]),
        ("", []),
        (" ... \n---\n", []),
    ],
)
def test_sentences_are_split(text: str, expected: list[str]) -> None:
    assert folded(text) == expected


def test_the_longest_line_of_a_list_is_no_wrap() -> None:
    text = "Kein Nachweis einer umschriebenen Verschattung\nErguss links\nStauung\nZVK regelrecht"
    assert len(folded(text)) == 4


@pytest.mark.parametrize(
    ("text", "last"),
    [
        (
            "Cor schlank. Hili gefäßtypisch, Infiltrate\nkeine.",
            "hili gefaesstypisch, infiltrate keine",
        ),
        (
            "Herz: normal\nErguss: nein\nLunge: basal links dichter, Verdacht\nauf Infiltrat",
            "lunge: basal links dichter, verdacht auf infiltrat",
        ),
    ],
)
def test_a_single_wrap_in_prose_or_in_a_form_is_undone(text: str, last: str) -> None:
    assert split_sentences(text)[-1].folded == last


def test_a_degree_or_a_side_answers_a_question() -> None:
    assert [s.folded for s in split_sentences("Stauung? Etwas.")] == ["stauung? etwas"]


def test_offsets_point_into_the_original() -> None:
    text = "Befund:\r\n- Herz vergro\u0308ßert.  Kein\u00a0Erguß"
    spans = [text[sentence.start : sentence.end] for sentence in split_sentences(text)]
    assert spans == ["Herz vergro\u0308ßert.", "Kein\u00a0Erguß"]
