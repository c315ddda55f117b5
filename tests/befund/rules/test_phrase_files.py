from pathlib import Path

import pytest

from befund import Labeler
from befund.errors import BefundError
from befund.labels import State
from befund.rules import RuleLabeler


def effusion(text: str, folder: Path) -> State:
    return Labeler("rules", phrases=folder).label(text).labels["Pleural Effusion"]


@pytest.mark.parametrize(
    ("name", "content", "text", "expected"),
    [
        ("pleural_effusion.txt", "Brustwässer*", "BRUSTWAESSERCHEN links.", State.POSITIVE),
        (
            "pleural_effusion.txt",
            "\ufeffBrustwasser # ours\r\n",
            "Kein Brustwasser.",
            State.NEGATIVE,
        ),
        ("pleural_effusion.txt", "Brustwasser", "Erguss links.", State.POSITIVE),
        ("pleural_effusion.txt", "Nass ... Spalt|Ecke", "Nass in der Ecke.", State.POSITIVE),
        ("pleural_effusion.txt", "[except]\nKnieerguss", "Knieerguss.", State.BLANK),
        ("pleural_effusion.txt", "[structure normal]\ntrocken", "Sinus trocken.", State.NEGATIVE),
        ("negation.txt", "nullo", "Nullo Erguss.", State.NEGATIVE),
        ("uncertainty.txt", "[after]\nz. D.", "Erguss z.D.", State.UNCERTAIN),
    ],
)
def test_extra_phrases_add_to_the_built_in_ones(
    tmp_path: Path, name: str, content: str, text: str, expected: State
) -> None:
    (tmp_path / name).write_text(content, encoding="utf-8")
    assert effusion(text, tmp_path) is expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("erguss.txt", b"Erguss", r"erguss\.txt is no phrase file.*pleural_effusion\.txt"),
        ("edema.txt", b"Stau\n\\bStau(ung)?", r"edema\.txt, line 2: .*plain text"),
        ("edema.txt", b"Stau.*", r"edema\.txt, line 1: .*plain text"),
        ("edema.txt", b"# all\n*", r"edema\.txt, line 2: .*3 letters"),
        ("edema.txt", b"Stau ...", r"edema\.txt, line 1: .*end with a word"),
        ("edema.txt", b"Stau||Wasser", r"edema\.txt, line 1: .*one word"),
        ("edema.txt", b"[before]\nStau", r"edema\.txt, line 2: .*\[finding\]"),
    ],
)
def test_faults_name_the_file_and_line(
    tmp_path: Path, name: str, content: bytes, message: str
) -> None:
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BefundError, match=message):
        RuleLabeler(tmp_path)


def test_a_missing_folder_is_an_error(tmp_path: Path) -> None:
    with pytest.raises(BefundError, match="does not exist"):
        RuleLabeler(tmp_path / "missing")
