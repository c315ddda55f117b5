"""CheXpert labels from German chest X-ray reports, and findings from the radiographs."""

import os

# ONNX Runtime reads this once, on import, and nothing else stops all of its telemetry.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

from befund.classifier import Classifier
from befund.errors import BefundError
from befund.images.status import ImageStatus
from befund.labeler import Labeler
from befund.labels import State
from befund.reports.status import Status
from befund.results import LabelledReport, ScoredImage

__all__ = [
    "BefundError",
    "Classifier",
    "ImageStatus",
    "Labeler",
    "LabelledReport",
    "ScoredImage",
    "State",
    "Status",
]
