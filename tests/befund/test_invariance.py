"""The same report gives the same labels, however it was typed, stored or batched."""

import random
import textwrap
import unicodedata
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from befund import Labeler
from training.corpus import read_corpus
from training.corpus.reports import compose_reports

REPORTS = [report.text for report in islice(compose_reports(read_corpus(), random.Random(0)), 300)]
DIGRAPHS = str.maketrans(
    {"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue", "ß": "ss"}
)
RESPELLINGS = [
    str.upper,
    str.lower,
    lambda text: unicodedata.normalize("NFC", text).translate(DIGRAPHS),
    lambda text: unicodedata.normalize("NFD", text),
    lambda text: text.replace("\n", "\r\n"),
    lambda text: text.replace(" ", "\u00a0"),
    lambda text: text.removesuffix("."),
]


def wrap(text, width):
    options = {"break_long_words": False, "break_on_hyphens": False}
    return "\n".join(textwrap.fill(line, width, **options) for line in text.split("\n"))


@pytest.fixture(params=[None, "rules"], ids=["shipped", "rules"], scope="module")
def labeler(request):
    return Labeler(request.param)


@given(text=st.sampled_from(REPORTS), changes=st.lists(st.sampled_from(RESPELLINGS), unique=True))
def test_spelling(labeler, text, changes):
    changed = text
    for change in changes:
        changed = change(changed)
    assert labeler.label(changed).labels == labeler.label(text).labels


@given(text=st.sampled_from(REPORTS), width=st.integers(40, 120))
def test_hard_wrapping(labeler, text, width):
    assert labeler.label(wrap(text, width)).labels == labeler.label(text).labels


@given(texts=st.lists(st.sampled_from(REPORTS), max_size=6))
def test_batch_mates(labeler, texts):
    together = [result.labels for result in labeler.label_many(texts)]
    assert together == [labeler.label(text).labels for text in texts]
