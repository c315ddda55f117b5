"""Time a labeler's training steps with befund's batches, and padded to a fixed 512 tokens.

Both train the same encoder on the same batches of one epoch, in turns.
"""

import random
import time
from pathlib import Path
from unittest.mock import patch

import torch
import typer

from befund.labels import CHEXPERT
from befund.neural.batches import pad
from befund.reports.report import Report
from befund.runtime import Device
from befund.tables.columns import ColumnChoice
from export.samples import read_sample
from training.hardware import choose_hardware
from training.labeler import task as labeler_task
from training.labeler.model import LabelerCheckpoint
from training.labeler.regimes import LABELER_RECIPE, LabelerRecipe
from training.recipe import load_recipe

TEST_SET = Path(__file__).parent / "german-test-set" / "reports.jsonl"


def main(reports: Path = TEST_SET, steps: int = 12, device: Device = Device.AUTO) -> None:
    recipe, hardware = load_recipe(LabelerRecipe, LABELER_RECIPE, None), choose_hardware(device)
    checkpoint = LabelerCheckpoint.from_encoder(recipe.encoder, CHEXPERT, recipe.max_tokens)
    model = checkpoint.model.to(hardware.device).train()
    texts = read_sample(reports, ColumnChoice(), CHEXPERT).texts
    # The labels cost the same whatever they are, and the weights are thrown away.
    blank = labeler_task.targets_of({}, CHEXPERT)
    examples = [
        labeler_task.Example([window.ids for window in own], blank)
        for own in checkpoint.labeler().cutter.cut_all(list(map(Report, texts)))
    ]
    task = labeler_task.LabelerTask(checkpoint, lambda _: examples, [])
    optimizer = torch.optim.AdamW(model.parameters(), recipe.learning_rate, fused=True)
    paddings = {
        "befund": pad,
        "fixed padding": lambda ids, pad_id: pad(ids, pad_id, (len(ids), recipe.max_tokens)),
    }
    seconds = dict.fromkeys(paddings, 0.0)
    batches = task.batches(recipe.batch_size, random.Random(0))[: steps + 1]
    for number, batch in enumerate(batches):
        for name, padding in paddings.items():
            start = time.perf_counter()
            with patch.object(labeler_task, "pad", padding), hardware.autocast():
                loss = task.loss(batch)
            torch.autograd.backward(loss)
            optimizer.step()
            optimizer.zero_grad()
            # Reading a weight waits for a GPU. The first step warms up.
            model.heads.bias[0].item()
            seconds[name] += time.perf_counter() - start if number else 0
    count = sum(map(len, batches[1:]))
    for name, total in seconds.items():
        ratio = total / seconds["befund"]
        print(f"{name}: {count / total:.1f} reports a second on {hardware} ({ratio:.1f}x the time)")


if __name__ == "__main__":
    typer.run(main)
