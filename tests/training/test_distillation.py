import random

from befund import Labeler
from befund.labels import CHEXPERT
from befund.tables.columns import key
from tests import tiny
from tests.commands import befund_here, table
from training.labeler.data import TrainingReport
from training.labeler.model import LabelerCheckpoint
from training.labeler.report_words import add_report_words
from training.labeler.vocabulary import common_words, finding_words

SMALL = "from_shipped = false\nwidth = 32\nlayers = 1\nepochs = 20\nlearning_rate = 0.01\n"
NAME = "Zyxwquvjak"


def distill(teacher, folder, recipe):
    """One patient of the unlabelled reports has a name, and many reports."""
    reports = tiny.write_reports(folder / "reports.csv", 300, first_patient=1000)
    with reports.open("a") as file:
        file.writelines(f"n{n},n,Bei Herrn {NAME} am {n} Tag Erguss links.\n" for n in range(30))
    gold = tiny.write_reports(folder / "gold.csv", 60, first_patient=1140, gold=True)
    (folder / "recipe.toml").write_text(recipe)
    options = ["--gold", gold, "--recipe", folder / "recipe.toml", "-o", folder / "run"]
    assert befund_here("distill", teacher, reports, *options) == 0
    return LabelerCheckpoint.load(folder / "run/checkpoint")


def test_a_student_learns_its_teacher_and_no_name(tiny_teacher, tmp_path, monkeypatch):
    student = distill(tiny_teacher, tmp_path, SMALL)
    assert student.card.quality["60 gold reports, student"]["positive macro F1"] == 1
    assert student.card.quality["F1 lost"]["mention macro F1"] <= 0.01
    sides = {row["id"]: row["split"] for row in table((tmp_path / "run/splits.csv").read_text())}
    assert sides["n0"] == "train"
    assert {side for id_, side in sides.items() if id_.startswith("114")} == {"test"}

    monkeypatch.chdir(tmp_path)
    assert befund_here("export", "run", "--version", "1", "--check-on", "reports.csv") == 0
    bundle = tmp_path / "bundles/report-labeler-1"
    text, labels = tiny.draw_report(random.Random(5))
    assert Labeler(bundle).label(text).labels == labels
    assert "erguss" in student.tokenizer.get_vocab()
    assert all(len(piece) == 1 for piece in student.tokenizer.encode(NAME.lower()).tokens[1:-1])
    for file in filter(
        lambda path: path.is_file(), [*bundle.rglob("*"), *tmp_path.glob("run/**/*")]
    ):
        assert NAME.lower().encode() not in file.read_bytes().lower()


def test_a_german_student_starts_from_the_shipped_labeler(tiny_teacher, tmp_path):
    student = distill(tiny_teacher, tmp_path, "epochs = 1\nlearning_rate = 1e-5\n")
    assert student.card.quality["60 gold reports, student"]["mention macro F1"] > 0.95
    assert "teacher 1" in student.card.trained_on


def test_without_patients_a_long_stay_does_not_make_a_name_common():
    texts = [f"Erguss am Tag {n} {NAME if n < 150 else ''}" for n in range(400)]
    reports = [TrainingReport(text, key(text), text, {}) for text in texts]
    words = common_words(reports, finding_words)
    assert "erguss" in words
    assert NAME.lower() not in words


def test_common_words_become_tokens_of_a_pretrained_encoder(tiny_encoder):
    checkpoint = LabelerCheckpoint.from_encoder(str(tiny_encoder), CHEXPERT, 512)
    known = checkpoint.tokenizer.get_vocab()
    pieces = {**known, "##" + NAME: known.pop("Herz"), "##spalt": known.pop("glatt")}
    del pieces["Herz"], pieces["glatt"]
    checkpoint.tokenizer.model = type(checkpoint.tokenizer.model)(pieces, unk_token="[UNK]")
    texts = [f"Pneuspalt links. Pneu{NAME * (n < 9)}" for n in range(20)]
    reports = [TrainingReport(str(n), str(n), text, {}) for n, text in enumerate(texts)]
    add_report_words(checkpoint, reports, 100)
    assert checkpoint.tokenizer.get_vocab().keys() - pieces.keys() == {"Pneuspalt"}
    assert checkpoint.tokenizer.encode("Pneuspalt").tokens == ["[CLS]", "Pneuspalt", "[SEP]"]
    assert checkpoint.model.encoder.get_input_embeddings().num_embeddings == len(pieces) + 1


def test_a_new_word_shares_no_id_with_an_added_token(tiny_encoder):
    checkpoint = LabelerCheckpoint.from_encoder(str(tiny_encoder), CHEXPERT, 512)
    pieces = checkpoint.tokenizer.get_vocab()
    pieces["##spalt"] = pieces.pop("glatt")
    checkpoint.tokenizer.model = type(checkpoint.tokenizer.model)(pieces, unk_token="[UNK]")
    checkpoint.tokenizer.add_tokens(["Lunge"])
    checkpoint.model.encoder.resize_token_embeddings(len(pieces) + 1, mean_resizing=False)
    reports = [TrainingReport(str(n), str(n), "Lunge Pneuspalt", {}) for n in range(20)]
    add_report_words(checkpoint, reports, 100)
    ids = checkpoint.tokenizer.encode("Lunge Pneuspalt").ids[1:-1]
    assert ids == [len(pieces), len(pieces) + 1]
