"""The metrics and the OpenAPI description, against the server."""

import json
import re
from collections import Counter
from http.client import HTTPConnection

import jsonschema
import openapi_spec_validator
import pytest
import yaml

from befund.images.phantom import draw_phantom
from tests.commands import ROOT, befund
from tests.films import dicom
from tests.servers import CLASSIFIER, LABELER, eventually

API = yaml.safe_load((ROOT / "serve/openapi.yaml").read_text())
REPORT = b"ZVK regelrecht. Kein Pneumothorax. Erguss links."
# For each model: the status, the body and the headers.
REQUESTS = {
    LABELER: [
        (200, REPORT, {}),
        (200, REPORT, {"label_set": "icu"}),
        (200, b'{"text": "Erguss."}', {"content_type": "application/json"}),
        (400, b"", {}),
        (401, REPORT, {"authorization": None}),
        (413, REPORT * 3000, {}),
        (415, b"a=b", {"content_type": "multipart/form-data"}),
        (422, b"Befund folgt", {}),
    ],
    CLASSIFIER: [
        (200, dicom(), {"content_type": "application/dicom"}),
        (400, b"no image", {}),
        (401, b"", {"authorization": None}),
        (413, dicom(Rows=9000, Columns=9000), {}),
        (415, dicom(PresentationIntentType="FOR PROCESSING"), {}),
        (422, dicom(Modality="CT"), {}),
    ],
}


def test_the_description_is_valid():
    openapi_spec_validator.validate(API)


@pytest.mark.parametrize("path", API["paths"])
def test_the_server_answers_as_described(proxy, path):
    for status, body, headers in REQUESTS[path.rpartition("/")[2]]:
        response = proxy.request(path, body, **headers)
        assert response.status == status
        described = API["paths"][path]["post"]["responses"][str(status)]
        if "$ref" in described:
            described = API["components"]["responses"][described["$ref"].rpartition("/")[2]]
        assert all(map(response.getheader, described.get("headers", ())))
        if schema := described["content"][response.getheader("Content-Type")].get("schema"):
            jsonschema.validate(
                json.loads(response.body), schema | {"components": API["components"]}
            )
        else:
            assert response.body.startswith(b"\x89PNG")


def scrape(server):
    """By the metric's name and its labels' values, less the version and the host."""
    connection = HTTPConnection("127.0.0.1", server.port + 2)
    connection.request("GET", "/metrics")
    values = Counter()
    lines = re.findall(r"(?m)^(\w+)\{(.*)\} (\S+)$", connection.getresponse().read().decode())
    for name, labels, value in lines:
        pairs = re.findall(r'(\w+)="(.*?)"', labels)
        own = [v for key, v in pairs if not key.lower().endswith(("version", "hostname"))]
        values[name, *own] += float(value)
    return values


def test_metrics_count_labels_errors_and_stages(server):
    last = [("befund_errors_total", model, "form") for model in (LABELER, CLASSIFIER)]

    def scrape_all():
        # What was sent before is in the metrics once two later errors are, one after the other.
        for _ in range(2):
            before = scrape(server)
            for model in (LABELER, CLASSIFIER):
                server.post(b"a=b", "application/x-www-form-urlencoded", model)
            eventually(lambda b=before: all(scrape(server)[k] > b[k] for k in last))
        return scrape(server)

    before = scrape_all()
    for text in ("Erguss links.", "Erguss rechts.", "Kein Erguss.", ""):
        server.post(text)
    finding = server.post(draw_phantom(1), None, CLASSIFIER)[1]["findings"]["Pneumothorax"]
    befund("ready", "--state-dir", server.state)
    change = scrape_all() - before

    labels = "befund_labels_total", LABELER, "chexpert", "Pleural Effusion"
    assert (change[*labels, "positive"], change[*labels, "negative"]) == (2, 1)
    assert change["befund_answers_total", LABELER, "chexpert"] == 3
    assert change["befund_errors_total", LABELER, "empty"] == 1
    state = "positive" if finding["positive"] else "negative"
    assert change["befund_labels_total", CLASSIFIER, "findings", "Pneumothorax", state] == 1
    for stage in ("read", "model", "write"):
        count = change["befund_stage_seconds_count", LABELER, stage]
        assert count == change["befund_stage_seconds_bucket", LABELER, stage, "+Inf"] >= 4
        assert change["befund_stage_seconds_sum", LABELER, stage] > 0
    assert change["ts_queue_latency_microseconds", LABELER] > 0
