"""`--server` against real TorchServe."""

import os
from contextlib import suppress

import psutil
import pytest

from befund.client import RemoteLabeler, Server
from export.archive import write_archive
from tests.archives import (
    TEXTS,
    files_below,
    write_archive_of_reports,
    write_classifier,
    write_films,
)
from tests.commands import befund, befund_here, serving
from tests.servers import proxying


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    write_archive_of_reports(folder / "in.csv", 60)
    write_films(folder / "films", 3)
    write_archive(write_classifier(folder / "bundle"), folder / "model_store")
    return folder


@pytest.fixture(scope="module")
def server(work):
    with serving(work) as running:
        running.url = f"http://127.0.0.1:{running.port}"
        yield running


@pytest.fixture
def run(work, server, capsys, monkeypatch):
    monkeypatch.chdir(work)
    monkeypatch.setenv("BEFUND_KEY", server.token)

    def run(line, code=0):
        exit_code, printed = befund_here(*line.split()), capsys.readouterr()
        assert exit_code == code, printed.err
        # The first line says where the model runs.
        return printed.out, printed.err.partition("\n")[2] if code == 0 else printed.err

    return run


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--evidence --propagate --include-text",
        "--label-set icu --evidence",
        "--format chexbert",
    ],
)
def test_labels_equal_the_local_ones(run, server, options):
    assert run(f"label in.csv {options} --server {server.url}") == run(f"label in.csv {options}")


def test_scores_and_heat_maps_equal_the_local_ones(run, server, work):
    served = run(f"classify films --heatmaps served --server {server.url}")
    assert served == run("classify films --heatmaps local --model bundle")
    assert served[0].count("DEMO") == 8
    assert files_below(work / "served") == files_below(work / "local") != {}


def test_both_commands_work_through_the_proxy(run, server, work):
    with proxying(work, server.state, server.port) as proxy:
        (work / "key").write_text(f"{proxy.key}\r\n", "utf-8-sig")
        remote = f"--server https://127.0.0.1:{proxy.port} --ca-file {proxy.certificate}"
        labels = "label in.csv --label-set icu --evidence"
        assert run(f"{labels} {remote} --key-file key") == run(labels)
        assert run(f"classify films {remote} --key-file key") == run(
            "classify films --model bundle"
        )
        assert "refuses the key" in run(f"{labels} {remote}", code=1)[1]


def test_odd_texts_get_the_local_status(run, server, shipped):
    texts = [
        "Erguss " * 15_000,
        "Erguss \ud800",
        "\ufeffErguss links.",
        '["Erguss"]',
        "No effusion.",
    ]
    served = RemoteLabeler(Server(server.url)).label_many(texts, evidence=True)
    for ours, local in zip(served, shipped.label_many(texts, evidence=True), strict=True):
        assert (ours.status, ours.labels) == (local.status, local.labels)
        assert ours.evidence == local.evidence


def test_the_token_of_a_local_server_is_found(server, work):
    (work / "befund").symlink_to(server.state)
    env = os.environ | {"XDG_STATE_HOME": str(work), "BEFUND_KEY": ""}
    done = befund("label", "-", "--server", server.url, input=b"Kein Erguss.", env=env)
    assert "Labelled 1 of 1" in done.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--key-file wrong-key", "refuses the key"),
        ("--key-file in.csv", "the key and nothing else"),
        ("--model other", "has no model named other"),
        ("--model cxr-classifier", "does not answer as"),
        ("--model bundles/report-labeler-1", "by its name"),
        ("--model rules", "Drop --server"),
        ("--device cpu", "do not apply"),
        ("--ray local -o out", "do not apply"),
        ("--label-set icu-annotation", "does not give the label set"),
    ],
)
def test_what_cannot_apply_is_refused(run, server, work, options, cause):
    (work / "wrong-key").write_text("wrong\n")
    table, message = run(f"label in.csv --server {server.url} {options}", code=1)
    assert cause in message
    assert not table


def test_a_killed_worker_costs_no_row(run, server, shipped):
    texts = TEXTS * 30

    def texts_and_a_kill():
        yield from texts[:100]
        workers = []
        for process in psutil.Process(server.process.pid).children(recursive=True):
            with suppress(psutil.Error):
                if "model_service_worker" in " ".join(process.cmdline()):
                    workers.append(process)
                    process.kill()
        assert workers
        yield from texts[100:]

    served = RemoteLabeler(Server(server.url)).label_many(texts_and_a_kill())
    assert [r.labels for r in served] == [r.labels for r in shipped.label_many(texts)]
