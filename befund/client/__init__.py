"""Use the models of a running server as if they were local."""

from befund.client.classifier import RemoteClassifier
from befund.client.labeler import RemoteLabeler
from befund.client.server import Server

__all__ = ["RemoteClassifier", "RemoteLabeler", "Server"]
