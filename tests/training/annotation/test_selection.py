import random
import weakref
from collections import Counter
from itertools import combinations, pairwise

from hypothesis import given
from hypothesis import strategies as st

from befund.labels import CHEXPERT, State
from training.annotation.advisers import Opinion
from training.annotation.archive import draw
from training.annotation.folder import Item
from training.annotation.near_duplicates import NearDuplicates
from training.annotation.selection import select


def opinion(text, labels=None, doubts=None, dissent=None):
    return Opinion(Item(text, None, text), labels or {}, doubts or {}, dissent or {})


def test_reasons_and_classes_take_turns():
    common = [opinion("x" * n, {"Edema": State.POSITIVE}) for n in range(1, 40)]
    special = [
        opinion("slight", doubts={"Edema": 0.2}),
        opinion("strong", doubts={"Edema": 0.45}),
        opinion("other class", doubts={"Fracture": 0.1}),
        opinion("disputed", dissent={"Edema": State.NEGATIVE}),
        opinion("rare", {"Fracture": State.UNCERTAIN}),
    ]
    chosen = select(common + special, CHEXPERT, 6, earlier=[common[0].item])
    assert [(item.text, item.reason) for item in chosen] == [
        ("strong", "model doubt: Edema, 55% sure"),
        ("disputed", "disagreement: Edema, model blank, rules negative"),
        ("rare", "rare class: Fracture uncertain, in 1 of 44 reports"),
        ("other class", "model doubt: Fracture, 90% sure"),
        ("slight", "model doubt: Edema, 80% sure"),
        ("xx", "variety: unlike the others"),
    ]


def test_a_date_or_one_word_makes_no_new_report():
    text = (
        "Thorax vom 3.4.2021. Herz normal groß, Mediastinum schlank und mittelständig. Keine "
        "Stauung, kein Infiltrat. Kleiner Erguss links. Kein Pneumothorax. Skelett unauffällig."
    )
    seen = NearDuplicates()
    texts = [
        text,
        text.replace("3.4.", "17.11.").upper(),
        text.replace("links", "rechts"),
        text[:60],
    ]
    assert list(map(seen.add_if_new, texts)) == [True, False, False, True]


@given(st.lists(st.text("abc", max_size=4), max_size=20))
def test_the_index_misses_no_near_duplicate(endings):
    seen = NearDuplicates()
    texts = [" ".join("klmnopqrstuvw" + ending) for ending in endings]
    kept = [set(pairwise(["", *text.split(), ""])) for text in texts if seen.add_if_new(text)]
    assert all(len(a & b) < 0.8 * len(a | b) for a, b in combinations(kept, 2))


def test_a_draw_is_uniform():
    rng = random.Random(0)
    firsts = Counter(draw(iter(range(10)), 3, rng)[0] for _ in range(5000))
    assert all(420 < firsts[number] < 580 for number in range(10))


def test_a_draw_holds_only_its_sample():
    class Report:
        pass

    alive = weakref.WeakSet()

    def reports():
        for _ in range(2000):
            assert len(alive) < 20
            alive.add(report := Report())
            yield report

    assert len(draw(reports(), 10, random.Random(0))) == 10


def test_a_template_does_not_hide_a_rare_finding():
    template = (
        "Herz normal groß, Mediastinum schlank und mittelständig. Keine Stauung, kein Infiltrat, "
        "kein Erguss. {} Zwerchfell glatt begrenzt. Skelett und Weichteile unauffällig."
    )
    usual, reworded, rare = (
        opinion(template.format(words), {"Pneumothorax": state})
        for words, state in [
            ("Kein Pneumothorax.", State.NEGATIVE),
            ("Kein Pneu.", State.NEGATIVE),
            ("Schmaler Pneumothorax.", State.POSITIVE),
        ]
    )
    first = select([usual, reworded], CHEXPERT, 2, earlier=[])
    # A newer model reads the first round's report otherwise. It is still not chosen again.
    again = opinion(usual.item.text, {"Edema": State.NEGATIVE})
    second = select([again, reworded, rare], CHEXPERT, 3, earlier=first)
    assert [item.text for item in first + second] == [usual.item.text, rare.item.text]
