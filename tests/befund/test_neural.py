import numpy as np
import pytest
from tokenizers import Tokenizer

from befund.cards import Reading
from befund.labels import LabelSet
from befund.neural.heads import Heads
from befund.neural.windows import WindowCutter
from befund.reports.report import Report

HEADS = Heads(LabelSet(name="two", classes=("Normal", "Effusion"), normal_class="Normal"))


def test_each_head_is_its_own_softmax():
    logits = np.log([[1, 3, 1, 2, 3, 4]], dtype=np.float32)
    expected = [[[0.25, 0, 0, 0.75], [0.1, 0.2, 0.3, 0.4]]]
    np.testing.assert_allclose(HEADS.probabilities(logits), expected, atol=1e-6)


def test_the_strongest_state_decides_and_normal_needs_every_window():
    probabilities = np.array(
        [
            [[0.1, 0, 0, 0.9], [0.0, 1.0, 0.0, 0.0]],
            [[0.2, 0, 0, 0.8], [0.3, 0.1, 0.2, 0.4]],
            [[0.6, 0, 0, 0.4], [0.1, 0.0, 0.9, 0.0]],
        ]
    )
    assert HEADS.precedence(probabilities).argmax(axis=0).tolist() == [2, 1]


@pytest.fixture
def read(tiny_encoder):
    tokenizer = Tokenizer.from_file(str(tiny_encoder / "tokenizer.json"))
    cutter = WindowCutter(tokenizer, Reading(unit="report", max_tokens=10, pad_id=0))
    return lambda text: [
        " ".join(map(tokenizer.id_to_token, window.ids)) for window in cutter.cut(Report(text))
    ]


def test_a_long_report_is_cut_between_sentences(read):
    assert read("Kein Pneu. Herz normal groß. Erguss links. Pneumothorax rechts.") == [
        "[CLS] Kein Pneu . Herz normal groß . [SEP]",
        "[CLS] Erguss links . Pneumothorax rechts . [SEP]",
    ]


def test_a_long_sentence_is_cut_with_an_overlap(read):
    assert read("Herz " * 7 + "Erguss links rechts") == [
        "[CLS] Herz Herz Herz Herz Herz Herz Herz Erguss [SEP]",
        "[CLS] Herz Erguss links rechts . [SEP]",
    ]


def test_decomposed_umlauts_are_composed_and_special_tokens_stay_text(read):
    assert read("vergro\u0308ßert [SEP]") == ["[CLS] vergrößert [UNK] [UNK] [UNK] [SEP]"]
