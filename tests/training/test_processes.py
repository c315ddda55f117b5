"""Two CPU processes under torchrun, against one."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from befund.images.phantom import draw_phantom
from tests import tiny
from tests.commands import free_ports, table

TOLERANCE = 1e-3
# Each process notes what it writes and validates, and computes in float32 so that sums compare.
WATCHED = """
import json, os, sys, torch
from befund.cli.main import main
from training.labeler.task import LabelerTask

torch.cpu.get_capabilities = dict
seen = {"written": [], "validated": []}
loss = LabelerTask.loss

def counting_loss(task, batch):
    seen["validated"][-1] += 0 if task.model.training else len(batch)
    return loss(task, batch)

def note(event, arguments):
    is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    is_write = is_write or event in ("os.rename", "os.mkdir", "os.remove")
    if is_write and "out-" in str(arguments[0]):
        seen["written"].append(str(arguments[0]))

LabelerTask.loss = counting_loss
sys.addaudithook(note)
for command in json.loads(sys.argv[1]):
    seen["validated"].append(0)
    sys.argv[1:] = [*command.split(), "--device", "cpu"]
    try:
        main()
    except SystemExit as stop:
        assert stop.code == (1 if "--seed" in command else 0), command
with open(f"seen-{os.environ.get('RANK', 'alone')}.json", "w") as file:
    json.dump(seen, file)
"""
RECIPES = {
    # 81 training reports in batches of 16 leave a last batch of one, and so an empty share.
    "labeler": "epochs = 2\nbatch_size = 16\nlearning_rate = 1e-3\nvalidations_per_epoch = 1\n"
    "encoder = 'encoder'\nvalidation_fraction = 0.3\ntest_fraction = 0\n",
    "classifier": "weights = 'random'\nsize = 72\ncrop_size = 64\nepochs = 1\nbatch_size = 9\n"
    "learning_rate = 1e-5\nvalidation_fraction = 0.25\ntest_fraction = 0\n",
    "segmenter": "size = 32\nwidths = [4, 8]\nepochs = 2\n",
    "study": "gold_amounts = [1]\nresamples = 100\n[labeler]\nencoder = 'encoder'\nepochs = 1\n",
    "distill": "from_shipped = false\nwidth = 32\nlayers = 1\nepochs = 1\n",
}
COMMANDS = {
    "labeler": "train labeler --gold gold.csv",
    "classifier": "train classifier films.csv",
    "segmenter": "train segmenter pairs.csv",
    "distill": "distill teacher reports.csv",
    "study": "study --gold gold.csv --study labelers",
}


@pytest.fixture(scope="module")
def work(tmp_path_factory, tiny_encoder, tiny_teacher):
    folder = tmp_path_factory.mktemp("processes")
    config = shutil.copytree(tiny_encoder, folder / "encoder") / "config.json"
    # Each process draws its own dropout, so only a run without any can match.
    without = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    config.write_text(json.dumps(json.loads(config.read_text()) | without))
    tiny.write_reports(folder / "gold.csv", 117, gold=True)
    for n in range(24):
        (folder / f"{n}.png").write_bytes(draw_phantom(n, pneumothorax=bool(n % 2)))
    mask = Image.new("L", Image.open(folder / "0.png").size)
    mask.paste(255, (60, 60, 200, 200))
    mask.save(folder / "mask.png")
    rows = "".join(f"{n}.png,{n % 2}\n" for n in range(24))
    (folder / "films.csv").write_text(f"image,Pneumothorax\n{rows}")
    (folder / "pairs.csv").write_text(
        "image,mask\n" + "".join(f"{n}.png,mask.png\n" for n in range(12))
    )
    tiny.write_reports(folder / "reports.csv", 60)
    (folder / "teacher").symlink_to(tiny_teacher)
    for name, recipe in RECIPES.items():
        (folder / f"{name}.toml").write_text(recipe)
    (folder / "watched.py").write_text(WATCHED)

    def run(launcher, names, output, *more):
        commands = [f"{COMMANDS[n]} --recipe {n}.toml -o out-{output}/{n}" for n in names]
        line = [sys.executable, *launcher, "watched.py", json.dumps([*commands, *more])]
        env = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
        done = subprocess.run(line, cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        (folder / f"{output}.log").write_text(done.stdout + done.stderr)

    run([], ["labeler", "classifier"], "one")
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    refused = f"{COMMANDS['labeler']} --recipe labeler.toml -o out-two/labeler --seed 1"
    run([*torchrun, f"--master-port={free_ports()}"], COMMANDS, "two", refused)
    return folder


def seen_by(work, rank):
    return json.loads((work / f"seen-{rank}.json").read_text())


@pytest.mark.parametrize("kind", ["labeler", "classifier"])
def test_the_result_is_that_of_one_process(work, kind):
    one, two = (work / f"out-{count}" / kind / "checkpoint" for count in ("one", "two"))
    weights = [load_file(folder / "model.safetensors") for folder in (one, two)]
    for tensors in weights:
        for name in [name for name in tensors if name.endswith("num_batches_tracked")]:
            del tensors[name]
    torch.testing.assert_close(*weights, atol=TOLERANCE, rtol=TOLERANCE)
    quality = [json.loads((folder / "card.json").read_text())["quality"] for folder in (one, two)]
    for data, scores in quality[0].items():
        assert quality[1][data] == pytest.approx(scores, abs=TOLERANCE)


def test_validation_counts_each_report_once(work):
    splits = table((work / "out-two/labeler/splits.csv").read_text())
    expected = 2 * sum(row["split"] == "validation" for row in splits)
    shares = [seen_by(work, rank)["validated"][0] for rank in (0, 1)]
    assert min(shares) > 0
    assert sum(shares) == seen_by(work, "alone")["validated"][0] == expected


def test_every_command_finishes_and_only_the_leader_writes_and_speaks(work):
    assert seen_by(work, 1)["written"] == []
    for name in COMMANDS:
        assert any(f"out-two/{name}/" in path for path in seen_by(work, 0)["written"])
    assert (work / "out-two/study/report.html").exists()
    printed = (work / "two.log").read_text()
    assert printed.count("Done. Next:") == 4
    assert "in 2 processes" in printed
    assert "FutureWarning" not in printed
    assert "holds a run with other seed" in printed
