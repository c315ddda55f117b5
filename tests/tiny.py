"""An encoder and reports small enough to train in seconds."""

import csv
import random
import re

import torch
import transformers

from befund.labels import CHEXPERT, CHEXPERT_VALUES, State

SENTENCES = {
    "Pneumothorax": {State.POSITIVE: "Pneumothorax rechts.", State.NEGATIVE: "Kein Pneu."},
    "Cardiomegaly": {State.POSITIVE: "Herz vergrößert.", State.NEGATIVE: "Herz normal groß."},
    "Pleural Effusion": {
        State.POSITIVE: "Erguss links.",
        State.UNCERTAIN: "Fraglich Winkelerguss.",
    },
}
FILLER = "Zwerchfell glatt begrenzt."
RECIPE = "epochs = 10\nlearning_rate = 5e-3\nbatch_size = 16\nvalidations_per_epoch = 1\n"


def write_tiny_encoder(folder):
    text = " ".join([FILLER, *(s for states in SENTENCES.values() for s in states.values())])
    words = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        ".",
        *sorted(set(re.findall(r"\w+", text))),
    ]
    vocabulary = {word: index for index, word in enumerate(words)}
    transformers.BertTokenizer(vocab=vocabulary, do_lower_case=False).save_pretrained(folder)
    config = transformers.BertConfig(
        vocab_size=len(words),
        hidden_size=48,
        num_hidden_layers=1,
        num_attention_heads=4,
        intermediate_size=64,
        max_position_embeddings=32,
    )
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder)
    return folder


def draw_report(rng):
    chosen = rng.sample(sorted(SENTENCES), rng.randint(1, 3))
    labels = {name: rng.choice(list(SENTENCES[name])) for name in chosen}
    text = " ".join([FILLER, *(SENTENCES[name][state] for name, state in labels.items())])
    if not CHEXPERT.rules_out_normal(labels):
        labels["No Finding"] = State.POSITIVE
    return text, {name: labels.get(name, State.BLANK) for name in CHEXPERT.classes}


def write_reports(path, count, first_patient=0, gold=False):
    """Two reports a patient."""
    rng = random.Random(first_patient)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "patient", "text", *(CHEXPERT.classes if gold else ())])
        for number in range(count):
            text, labels = draw_report(rng)
            patient = first_patient + number // 2
            values = [CHEXPERT_VALUES[state] for state in labels.values()] if gold else []
            writer.writerow([f"{patient}-{number}", patient, text, *values])
    return path
