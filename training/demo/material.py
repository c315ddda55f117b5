"""Write what a hospital would bring: reports, a gold table, films, and an encoder to start from."""

import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import torch
import transformers

from befund.images.phantom import draw_phantom
from befund.labels import State
from befund.tables.writing import write_table
from training.corpus import Passage, joined, read_corpus
from training.corpus.reports import compose_reports, write_reports
from training.labeler.compact import compact_config
from training.labeler.model import new_encoder
from training.labeler.vocabulary import learn_vocabulary

_FINDING = "Pneumothorax"
_UNLABELLED_REPORTS, _GOLD_REPORTS, _FILMS = 6000, 1000, 400
# Few and short sentences, so that an encoder with no pretraining learns them in minutes.
_SENTENCES, _MOST_WORDS = 400, 5
_LABELER_RECIPE = """\
demo = true
encoder = "encoder"
epochs = 6
batch_size = 32
learning_rate = 2e-3
decay = "linear"
warmup_fraction = 0.1
validations_per_epoch = 1
"""
_CLASSIFIER_RECIPE = """\
demo = true
weights = "random"
size = 128
crop_size = 112
epochs = 5
batch_size = 16
learning_rate = 3e-4
decay = "linear"
validation_fraction = 0.2
"""


def write_material(folder: Path, size: float) -> None:
    reports = _reports(seed=0)
    unlabelled = list(islice(reports, int(_UNLABELLED_REPORTS * size)))
    write_reports(folder / "reports.csv", unlabelled, "r", with_labels=False)
    gold = islice(reports, int(_GOLD_REPORTS * size))
    write_reports(folder / "gold.csv", gold, "g", with_labels=True)
    _write_films(folder, islice(reports, int(_FILMS * size)))
    _write_encoder(folder / "encoder", [report.text for report in unlabelled])
    (folder / "labeler.toml").write_text(_LABELER_RECIPE)
    (folder / "classifier.toml").write_text(_CLASSIFIER_RECIPE)


def unseen_reports() -> list[str]:
    """One report that denies a pneumothorax, and one that states it."""
    return [
        next(report.text for report in _reports(seed=1) if report.states[_FINDING] is state)
        for state in (State.NEGATIVE, State.POSITIVE)
    ]


def _reports(seed: int) -> Iterator[Passage]:
    """Each states or denies a pneumothorax. Every seed draws on the same sentences."""
    rng = random.Random(0)
    short = [passage for passage in read_corpus() if len(passage.text.split()) <= _MOST_WORDS]
    others = rng.sample([p for p in short if _FINDING not in p.states], _SENTENCES)
    about_it = [
        replace(passage, text=passage.text.rstrip(".") + ".")
        for state in (State.POSITIVE, State.NEGATIVE)
        for passage in rng.sample([p for p in short if p.states == {_FINDING: state}], 12)
    ]
    rng.seed(seed)
    for report in compose_reports(others, rng):
        yield joined([report, rng.choice(about_it)], " ")


def _write_films(folder: Path, reports: Iterator[Passage]) -> None:
    (folder / "films").mkdir(exist_ok=True)
    rows = []
    for n, report in enumerate(reports):
        film = draw_phantom(n, pneumothorax=report.states[_FINDING] is State.POSITIVE)
        (folder / f"films/{n}.png").write_bytes(film)
        rows.append([f"films/{n}.png", f"f{n}", report.text])
    write_table(folder / "films.csv", {"image": str, "patient": str, "text": str}, rows)


def _write_encoder(folder: Path, texts: list[str]) -> None:
    transformers.logging.disable_progress_bar()
    vocabulary = learn_vocabulary(texts, 1500)
    special = {f"{name}_token": f"[{name.upper()}]" for name in ("pad", "unk", "cls", "sep")}
    transformers.TokenizersBackend(tokenizer_object=vocabulary, **special).save_pretrained(folder)
    torch.manual_seed(0)
    config = compact_config(vocabulary.get_vocab_size(), width=128, layers=2, dropout=0)
    new_encoder(config).save_pretrained(folder)
