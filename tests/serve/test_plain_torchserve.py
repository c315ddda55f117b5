"""The README's `torchserve --start`, with none of befund's launcher."""

import json
import os
import shutil
import subprocess
import time
from contextlib import suppress

from befund.bundle import SHIPPED_LABELER
from benchmarks.testbed import copy_as
from benchmarks.traffic import MARKER
from tests.commands import BEFUND, ROOT, Server, befund, free_ports
from tests.servers import append_code


def test_it_serves_the_chosen_version_with_the_code_inside_its_archive(tmp_path):
    for version in ("chosen", "withdrawn"):
        copy_as(SHIPPED_LABELER, tmp_path / version, version=version)
    befund("export", cwd=tmp_path)
    befund("export", "chosen", cwd=tmp_path)
    befund("release", "withdrawn", "--unchecked", cwd=tmp_path)
    befund("rollback", cwd=tmp_path)
    code = "CAUSES[Status.EMPTY] = 'from the archive'"
    append_code(tmp_path / "model_store/report-labeler.mar", "befund/reports/status.py", code)

    port = free_ports()
    settings = (ROOT / "serve/config.properties").read_text()
    for offset in range(5):
        settings = settings.replace(f"{8080 + offset}\n", f"{port + offset}\n")
    shutil.copytree(ROOT / "serve", tmp_path / "serve")
    (tmp_path / "serve/config.properties").write_text(settings)
    torchserve = BEFUND.parent / "torchserve"
    place = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(tmp_path)}, "check": True}
    start = "--start --ncs --model-store model_store --ts-config serve/config.properties"
    subprocess.run([torchserve, *start.split()], stdout=subprocess.DEVNULL, **place)
    try:
        server = wait_for_answer(tmp_path / "key_file.json", port)
        assert server.states("Kein Pneumothorax.")["Pneumothorax"] == "negative"
        assert server.post("")[1]["message"] == "from the archive"
        assert server.post("Kein Erguss.")[1]["model"]["version"] == "chosen"
        assert server.post(f"{MARKER} 50%", "application/x-www-form-urlencoded")[0] >= 400
        assert MARKER not in "".join(log.read_text() for log in (tmp_path / "logs").iterdir())
        assert (tmp_path / "key_file.json").stat().st_mode & 0o077 == 0
        assert not (tmp_path / "logs/access_log.log").exists()
    finally:
        subprocess.run([torchserve, "--stop", "--foreground"], **place)


def wait_for_answer(key_file, port):
    for _ in range(400):
        with suppress(OSError, ValueError):
            server = Server(port, json.loads(key_file.read_text())["inference"]["key"])
            if server.post("Kein Erguss.")[0] == 200:
                return server
        time.sleep(0.25)
    raise AssertionError("TorchServe did not answer")
