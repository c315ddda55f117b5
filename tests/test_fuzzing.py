"""Whatever a parser is given, it returns a result or raises its own error.

BEFUND_FUZZ_EXAMPLES=20000 gives a long run with new random inputs.
"""

import io
import json
import os
import tempfile
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import imagecodecs
import numpy as np
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydicom import uid

from befund import BefundError, Labeler, Status
from befund.bundle import MANIFEST_FILE, open_bundle
from befund.images.reading import read_radiograph
from befund.images.status import ImageError
from befund.labels import load_label_set
from befund.rules.phrase_files import read_phrases
from befund.tables.columns import ColumnChoice
from befund.tables.reports import read_reports
from export.archive import check_archive, read_archive, write_archive
from handlers.protocol import Refusal, read_request
from handlers.report_body import report_in
from tests.commands import ROOT
from tests.films import FILM, FILM_12, dicom
from training.classifier.recipe import ClassifierRecipe
from training.labeler.regimes import LabelerRecipe
from training.recipe import load_recipe

LONG_RUN = int(os.environ.get("BEFUND_FUZZ_EXAMPLES", 0))
fuzz = settings(
    max_examples=LONG_RUN or 60, derandomize=not LONG_RUN, suppress_health_check=list(HealthCheck)
)
FIXTURES = ROOT / "tests/formats/1"
ROWS = [["id", "Befund"], ["1", 'Kein "Erguss",\nHerz groß.'], ["2", "Pneumothorax; links."]]
WORDS = "Kein |Erguss|Pneumothorax|ZVK |Spitze |V. a. |Z.n. |DD |oder |Befund:|Klinik:|Beurteilung"
MARKS = " |. |, |\n|\r\n|-\n|(|)|?|1.|<p>|</p>|&uuml;|\\.br\\|u\u0308|ß|İ|ﬁ|\u00ad"
EDGES = [b"\0", b"\xff\xff\xff\xff", b"\0\0\0\0", b'"', b"\n", b"\r", b"\xff\xfe", b"[" * 3000]


def pieces(*words):
    return st.lists(st.sampled_from(words) | st.text(max_size=3), max_size=40).map("".join)


@st.composite
def damaged(draw, data):
    """A few bytes changed, put in or cut out, often in the header."""
    data = bytearray(data)
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, min(len(data), 1024)) | st.integers(0, len(data)))
        new = draw(st.binary(max_size=4) | st.sampled_from(EDGES))
        data[start : start + draw(st.sampled_from([len(new), len(new), 0, 7, len(data)]))] = new
    return bytes(data)


@contextmanager
def saved(name, data):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(data)
        yield Path(folder, name)


@cache
def sound_table(suffix):
    file = io.BytesIO()
    if suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in ROWS:
            book.active.append(row)
        book.save(file)
    elif suffix == ".parquet":
        pyarrow.parquet.write_table(
            pyarrow.table({c[0]: c[1:] for c in zip(*ROWS, strict=True)}), file
        )
    elif suffix == ".jsonl":
        file.writelines(f"{json.dumps({'id': id_, 'text': text})}\n".encode() for id_, text in ROWS)
    else:
        file.write('Titel\r\nid;Befund\r\n1;"Kein ""Erguss"",\nHerz groß."\r\n2;Pneu.\r\n'.encode())
    return file.getvalue()


@pytest.mark.parametrize("suffix", [".csv", ".txt", ".jsonl", ".xlsx", ".parquet"])
@fuzz
@given(st.data())
def test_tables(suffix, data):
    cells = pieces("id", "text", "Befund", ";", ",", "\t", '"', "\n", "Kein Erguss.", "{", "}", ":")
    content = data.draw(damaged(sound_table(suffix)) | cells.map(str.encode))
    with saved(f"table{suffix}", content) as path, suppress(BefundError):
        for row in read_reports(path, ColumnChoice()).rows:
            assert isinstance(row.id, str)
            assert isinstance(row.text, str)


@cache
def labeler(model, label_set):
    return Labeler(model, label_set=label_set)


@pytest.mark.parametrize("model", [("rules", None), (None, None), ("rules", "icu")], ids=str)
@fuzz
@given(pieces(*WORDS.split("|"), *MARKS.split("|")))
def test_report_text(model, text):
    result = labeler(*model).label(text, evidence=True)
    assert tuple(result.labels) == labeler(*model).label_set.classes
    assert all(0 <= span.start < span.end <= len(text) for span in result.evidence.values())
    assert result.status is Status.OK or not result.evidence


@fuzz
@given(
    st.sampled_from(["edema.txt", "negation.txt", "context.txt"]),
    pieces("Stau", "*", "|", " ... ", " ", "\n", "[", "]", "[except]\n", "#", ".", "-", "ß", ","),
)
def test_phrase_files(name, text):
    with saved(name, text.encode()) as path, suppress(BefundError):
        if list(read_phrases(path.parent)):
            assert Labeler("rules", phrases=path.parent).label("Kein Stau, Erguss.").labels


@pytest.mark.parametrize(
    ("kind", "name"),
    [(LabelerRecipe, "wollek-2024-labeler"), (ClassifierRecipe, "wollek-2024-classifier")],
)
@fuzz
@given(st.data())
def test_recipes(kind, name, data):
    values = st.sampled_from(["0", "-1", "1e999", "nan", "true", "[]", "{}", '""', "9" * 5000])
    setting = st.builds("{} = {}".format, st.sampled_from(list(kind.model_fields)), values)
    sound = (ROOT / f"training/recipes/{name}.toml").read_bytes()
    content = data.draw(damaged(sound) | setting.map(str.encode))
    with saved("recipe.toml", content) as path, suppress(BefundError):
        assert 0 < load_recipe(kind, name, str(path)).learning_rate < float("inf")


@fuzz
@given(damaged((FIXTURES / "classifier" / MANIFEST_FILE).read_bytes()) | st.sampled_from(EDGES))
def test_manifests(content):
    with saved(MANIFEST_FILE, content) as path, suppress(BefundError):
        assert not open_bundle(path.parent).checksums


@fuzz
@given(damaged((ROOT / "befund/label_sets/icu.json").read_bytes()))
def test_label_sets(content):
    with saved("labels.json", content) as path, suppress(BefundError):
        assert load_label_set(path).classes


@cache
def sound_archive():
    with tempfile.TemporaryDirectory() as folder:
        return write_archive(FIXTURES / "classifier", Path(folder)).read_bytes()[::-1]


@fuzz
@given(st.data())
def test_archives(data):
    # Backwards, since a zip file's index is at its end.
    content = data.draw(damaged(sound_archive()))[::-1]
    with saved("model.mar", content) as path, suppress(BefundError):
        check_archive(path)
        assert read_archive(path).name == "cxr-classifier"


@fuzz
@given(
    damaged('{"text": "Erguss \\u00e4 groß"}'.encode()) | st.binary(),
    pieces("text/plain", "application/json", ";", " charset", "*", "=", '"', "'", "utf-16", "hex"),
)
def test_request_bodies(body, content_type):
    request = read_request({"body": bytearray(body)}, {"Content-Type": content_type, "body": {}})
    with suppress(Refusal):
        assert isinstance(request, Refusal) or isinstance(report_in(request), str)


SYNTAXES = (
    uid.ExplicitVRLittleEndian,
    uid.RLELossless,
    uid.JPEGLosslessSV1,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
)
IMAGES = {
    "PNG": imagecodecs.png_encode(FILM[::4, ::4].copy()),
    "JPEG": imagecodecs.jpeg8_encode(FILM[::4, ::4].copy()),
    **{
        s.keyword: dicom(FILM_12[::4, ::4].copy(), s, WindowCenter=9, WindowWidth=9000)
        for s in SYNTAXES
    },
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", IMAGES)
@fuzz
@given(st.data())
def test_images(kind, data):
    try:
        film = read_radiograph(data.draw(damaged(bytes(IMAGES[kind]))))
    except ImageError as error:
        assert "MARKER" not in str(error)
    else:
        assert film.ndim == 2
        assert np.all((film >= 0) & (film <= 1))
