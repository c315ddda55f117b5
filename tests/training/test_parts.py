import random
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from befund import BefundError, State
from befund.labels import CHEXPERT
from befund.tables.columns import ColumnChoice
from tests.tiny import write_reports
from training.corpus import Passage, labels_of, read_corpus
from training.hardware import Hardware
from training.labeler.data import TrainingReport, TrainingTable, load_gold, split_weak
from training.labeler.model import LabelerCheckpoint
from training.labeler.regimes import LABELER_RECIPE, LabelerRecipe, plan_stages
from training.labeler.task import Example, LabelerTask, targets_of
from training.loop import fit
from training.metrics import macro_f1
from training.patients import find_patient_column
from training.recipe import Schedule, load_recipe
from training.shipped.augmentation import Augmenter
from training.splits import Split, patient_key, split_by_patient


def test_the_default_recipe_is_the_papers():
    recipe = load_recipe(LabelerRecipe, LABELER_RECIPE, None)
    assert recipe.encoder == "google-bert/bert-base-german-cased"
    assert (recipe.learning_rate, recipe.batch_size, recipe.epochs) == (2e-5, 8, 3)


def test_a_mistyped_setting_is_named(tmp_path):
    (tmp_path / "mine.toml").write_text("epoch = 5")
    with pytest.raises(BefundError, match="epoch: Extra inputs"):
        load_recipe(LabelerRecipe, LABELER_RECIPE, str(tmp_path / "mine.toml"))


@given(st.lists(st.integers(0, 30)), st.integers(0, 99))
def test_splits_keep_every_item_and_share_no_patient(patients, seed):
    items = [SimpleNamespace(patient=str(patient)) for patient in [*range(30), *patients]]
    parts = vars(split_by_patient(items, 0.2, 0.1, seed)).values()
    assert sum(map(len, parts)) == len(items)
    assert sum(len({i.patient for i in part}) for part in parts) == len({i.patient for i in items})


def test_a_patient_is_the_same_after_excel():
    assert patient_key("00120") == patient_key(" 120") == patient_key("120.0") != patient_key("12")


def test_an_unknown_column_might_be_the_patient():
    assert find_patient_column(["id", "text"], [0, 1], ColumnChoice()) is None
    with pytest.raises(BefundError, match=r"Fall.*--patient-column"):
        find_patient_column(["Fall", "text"], [1], ColumnChoice())


def test_the_loss_sums_the_heads_and_trains_through_long_reports(tiny_encoder):
    checkpoint = LabelerCheckpoint.from_encoder(str(tiny_encoder), CHEXPERT, 512)
    for parameter in checkpoint.model.heads.parameters():
        torch.nn.init.zeros_(parameter)
    targets = targets_of({"Edema": State.UNCERTAIN}, CHEXPERT)
    batch = [Example([(2, 7, 3)], targets), Example([(2, 8, 9, 3), (2, 9, 3)], targets)]
    loss = LabelerTask(checkpoint, lambda _: batch, batch).loss(batch)
    one_window = [1 / 4] * 13 + [1 / 2]
    # Both blank; the stronger of two is uncertain; not both normal.
    two_windows = [1 / 16] * 12 + [5 / 16, 3 / 4]
    assert loss.item() == pytest.approx(-torch.tensor(one_window + two_windows).log().sum() / 2)
    loss.backward()
    assert checkpoint.model.heads.weight.grad.isfinite().all()


def test_the_best_weights_are_kept_and_not_the_last(tmp_path):
    model = torch.nn.Linear(1, 1, bias=False)
    seen = []

    def validate():
        seen.append(model.weight.item())
        return [3.0, 1.0, 2.0][len(seen) - 1]

    task = SimpleNamespace(model=model, metric="loss", higher_is_better=False, validate=validate)
    task.batches, task.loss = lambda *_: [None], lambda _: model.weight.sum()
    schedule = Schedule(epochs=3, batch_size=1, learning_rate=0.1)
    assert fit(task, schedule, Hardware(torch.device("cpu"), torch.float32), tmp_path) == 1.0
    assert model.weight.item() == seen[1] != seen[2]


def test_macro_f1_counts_a_class_that_is_never_found_as_zero():
    reference = [
        {"a": State.POSITIVE, "b": State.NEGATIVE},
        {"a": State.NEGATIVE, "b": State.BLANK},
    ]
    predicted = [{"a": State.POSITIVE, "b": State.BLANK}, {"a": State.NEGATIVE, "b": State.BLANK}]
    assert macro_f1(reference, predicted) == {
        "mention macro F1": 0.5,
        "negation macro F1": 0.5,
        "positive macro F1": 1.0,
    }


def test_the_corpus_shows_every_class_in_every_state():
    seen = {pair for passage in read_corpus() for pair in labels_of(passage).items()}
    assert seen == {
        (name, state) for name in CHEXPERT.classes for state in CHEXPERT.states_of(name)
    }


def test_a_swapped_finding_takes_the_state_unless_more_speaks_of_it():
    augmenter, rng = Augmenter([]), random.Random(0)
    alone = Passage("kein erguss", {"Pleural Effusion": State.NEGATIVE})
    assert augmenter.swap_finding(alone, "erguss", "Edema", rng).states == {"Edema": "negative"}
    twice = Passage("sinus frei, kein erguss", alone.states)
    assert augmenter.swap_finding(twice, "erguss", "Edema", rng) == twice


def test_a_gold_test_report_stays_out_of_weak_training_under_another_patient_id():
    weak = [TrainingReport(str(n), f"p{n}", "", {}) for n in range(20)]
    gold = Split([], [], [TrainingReport("007", "7", "", {})])
    split = split_weak(weak, gold, 1000, 0)
    assert {report.id for report in split.train + split.validation} == {
        str(n) for n in range(20)
    } - {"7"}


def test_a_gold_table_can_come_from_standard_input(tmp_path, monkeypatch):
    path = write_reports(tmp_path / "gold.csv", 4, gold=True)
    with path.open() as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        piped = load_gold(Path("-"), ColumnChoice(), CHEXPERT)
    assert len(piped.reports) == 4
    assert piped == load_gold(path, ColumnChoice(), CHEXPERT)


def test_a_split_column_binds_both_tables():
    def table_of(patients, parts):
        return TrainingTable([TrainingReport(p, p, p, {}) for p in patients], True, parts)

    gold = table_of("abcdefgh", {"a": "test", "b": "validation", "c": "train"})
    weak = table_of("abcuvwxyz", {"c": "test", "z": "test"})
    stages = plan_stages(weak, gold, load_recipe(LabelerRecipe, LABELER_RECIPE, None))
    assert [report.patient for report in stages["gold"].test] == ["a", "c"]
    assert {r.patient for r in stages["weak"].train + stages["weak"].validation} == set("uvwxy")
