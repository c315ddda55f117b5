"""What both handlers do around their model: load it, keep faults apart, and count."""

import gc
import logging
import os
import resource
import time
import traceback
from abc import ABC, abstractmethod
from collections.abc import Sequence
from http import HTTPStatus
from pathlib import Path
from typing import Any

from ts.context import Context

from befund import Classifier, Labeler
from befund.cards import DEMO_NOTICE
from befund.errors import GpuError
from befund.runtime import Device, Placement
from handlers import BUNDLE_FOLDER, PROBE_HEADER
from handlers.metrics import Metrics
from handlers.protocol import Answer, Fields, Refusal, Request, read_request, respond


class Handler(ABC):
    @abstractmethod
    def load(self, bundle: Path, placement: Placement) -> Labeler | Classifier: ...

    @abstractmethod
    def answer(self, requests: Sequence[Request]) -> list[Answer | Refusal]: ...

    def initialize(self, context: Context) -> None:
        # A core dump would hold the requests.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        properties = context.system_properties
        placement = Placement(
            Device.named(os.environ.get("BEFUND_DEVICE", Device.AUTO)),
            properties["gpu_id"] or 0,
            int(os.environ.get("BEFUND_THREADS", 0)),
        )
        model = self.load(Path(properties["model_dir"]) / BUNDLE_FOLDER, placement)
        logging.info("%s %s runs on %s", model.name, model.version, model.device)
        self._description: dict[str, Any] = {
            "name": model.name,
            "version": model.version,
            "device": model.device,
        }
        if model.is_demo:
            self._description |= {"demo": True, "notice": DEMO_NOTICE}
        self._metrics = Metrics(context, model.name, model.version)
        # TorchServe imports torch, whose objects would slow each full collection.
        gc.freeze()

    def handle(self, batch: list[Fields], context: Context) -> list[bytes]:
        start = time.perf_counter()
        requests = [
            read_request(fields, context.get_all_request_header(index))
            for index, fields in enumerate(batch)
        ]
        read = time.perf_counter()
        answers = iter(self._answer_safely([r for r in requests if isinstance(r, Request)]))
        outcomes = [next(answers) if isinstance(r, Request) else r for r in requests]
        answered = time.perf_counter()
        bodies, counted = [], []
        for index, (request, outcome) in enumerate(zip(requests, outcomes, strict=True)):
            bodies.append(respond(context, index, outcome, self._description))
            if isinstance(request, Request) and request.is_probe:
                context.set_response_header(index, PROBE_HEADER, str(os.getpid()))
            else:
                counted.append(outcome)
        written = time.perf_counter()
        seconds = {"read": read - start, "model": answered - read, "write": written - answered}
        self._metrics.record(counted, seconds)
        return bodies

    def _answer_safely(self, requests: Sequence[Request]) -> list[Answer | Refusal]:
        """Left to TorchServe, an exception fails the whole batch, and its message is logged."""
        try:
            return self.answer(requests)
        except Exception as error:
            if len(requests) == 1:
                return [_refusal_for(error)]
        return [outcome for request in requests for outcome in self._answer_safely([request])]


def _refusal_for(error: Exception) -> Refusal:
    # The message may quote the request, so only the type and the place are logged.
    place = "".join(traceback.format_tb(error.__traceback__))
    logging.error("A request raised %s at\n%s", type(error).__name__, place)
    # ONNX Runtime's errors are about the device or its memory, not about the request.
    if isinstance(error, MemoryError | GpuError) or "onnxruntime" in type(error).__module__:
        message = "The server is out of memory, or its device failed. Retry."
        return Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "resources", message)
    message = f"befund failed on this input ({type(error).__name__}), and would fail again."
    return Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "fault", message)
