"""The README's `torchserve --start`, with none of befund's launcher."""

import json
import os
import shutil
import subprocess
import time
from contextlib import suppress
from zipfile import ZipFile

from tests.commands import BEFUND, ROOT, Server, befund, free_ports


def test_it_serves_with_the_code_inside_the_archive(tmp_path):
    befund("export", cwd=tmp_path)
    archive = tmp_path / "model_store/report-labeler.mar"
    with ZipFile(archive) as original:
        files = {name: original.read(name) for name in original.namelist()}
    files["befund/reports/status.py"] += b"\nCAUSES[Status.EMPTY] = 'from the archive'\n"
    with ZipFile(archive, "w") as changed:
        for name, content in files.items():
            changed.writestr(name, content)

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
