"""Pack a bundle and the code that runs it into a TorchServe archive.

A .mar is a zip file with a manifest. It is written here, and not by torch-model-archiver, because
that tool deletes `$TMPDIR/<model name>` and can leave half an archive in the store.
"""

import hashlib
import json
import shutil
from pathlib import Path
from zipfile import BadZipFile, ZipFile, ZipInfo

import befund
import handlers
from befund.bundle import (
    LABELER_NAME,
    MANIFEST_FILE,
    SHIPPED_LABELER,
    Manifest,
    open_bundle,
    parse_manifest,
)
from befund.errors import BefundError
from befund.files import staged
from handlers import BUNDLE_FOLDER

_LEFT_OUT = {"__pycache__", "shipped", "cli", "tables"}
_SHIPPED_MARK = b"shipped "
_MODEL_CONFIG_FILE = "model-config.yaml"
# One worker: ONNX Runtime already uses every core. A lone request waits out the whole batch delay.
_MODEL_CONFIG = """\
minWorkers: 1
maxWorkers: 1
batchSize: {batch_size}
maxBatchDelay: 1
responseTimeout: 600
"""
# An image is ten crops already, and alone, a file that crashes a codec costs no other request.
_BATCH_SIZES = {"labeler": 16, "classifier": 1}


def archive_path(store: Path, name: str) -> Path:
    return store / f"{name}.mar"


def write_archive(bundle: Path, store: Path) -> Path:
    """The store holds one archive a model name, since TorchServe would pick any of several."""
    manifest = open_bundle(bundle)
    path = archive_path(store, manifest.name)
    with staged(path) as draft, ZipFile(draft, "w", strict_timestamps=False) as archive:
        archive.writestr(ZipInfo("MAR-INF/MANIFEST.json"), _torchserve_manifest(manifest))
        config = _MODEL_CONFIG.format(batch_size=_BATCH_SIZES[manifest.card.kind])
        archive.writestr(ZipInfo(_MODEL_CONFIG_FILE), config)
        for name in (MANIFEST_FILE, *manifest.checksums):
            archive.write(bundle / name, f"{BUNDLE_FOLDER}/{name}")
        for name, source in _project_code().items():
            archive.write(source, name)
        if bundle == SHIPPED_LABELER:
            archive.comment = _shipped_mark()
    return path


def read_archive(path: Path) -> Manifest:
    return parse_manifest(read_from_archive(path, MANIFEST_FILE), path)


def read_from_archive(path: Path, name: str) -> bytes:
    try:
        with ZipFile(path) as archive:
            return archive.read(f"{BUNDLE_FOLDER}/{name}")
    except (BadZipFile, KeyError):
        raise BefundError(f"{path} is damaged, or was not written by `befund export`.") from None


def keep_previous(store: Path, name: str, bundles: Path) -> None:
    """Save the archive about to be replaced, unless it can be written again from a bundle."""
    path = archive_path(store, name)
    if not path.exists() or _mark_of(path).startswith(_SHIPPED_MARK):
        return
    try:
        version = read_archive(path).version
    except BefundError:
        version = f"unknown-{path.stat().st_mtime_ns}"
    if not (bundles / f"{name}-{version}").exists():
        with staged(bundles / f"{name}-{version}.mar") as draft:
            shutil.copyfile(path, draft)


def ensure_labeler(store: Path) -> None:
    """Put the shipped labeler into a store that has no labeler, or an outdated shipped one."""
    path = archive_path(store, LABELER_NAME)
    mark = _mark_of(path) if path.exists() else _SHIPPED_MARK
    if mark.startswith(_SHIPPED_MARK) and mark != _shipped_mark():
        write_archive(SHIPPED_LABELER, store)


def _mark_of(path: Path) -> bytes:
    try:
        with ZipFile(path) as archive:
            return archive.comment
    except BadZipFile:
        return b""


def _shipped_mark() -> bytes:
    digest = hashlib.sha256()
    for path in (SHIPPED_LABELER / MANIFEST_FILE, Path(__file__), *_project_code().values()):
        digest.update(path.read_bytes())
    return _SHIPPED_MARK + digest.hexdigest().encode()


def _project_code() -> dict[str, Path]:
    packages = [Path(package.__path__[0]) for package in (befund, handlers)]
    return {
        path.relative_to(package.parent).as_posix(): path
        for package in packages
        for path in sorted(package.rglob("*"))
        if path.is_file() and _LEFT_OUT.isdisjoint(path.relative_to(package).parts)
    }


def _torchserve_manifest(manifest: Manifest) -> str:
    model = {
        "modelName": manifest.name,
        "modelVersion": manifest.version,
        "handler": f"handlers.{manifest.card.kind}:handle",
        "configFile": _MODEL_CONFIG_FILE,
    }
    return json.dumps({"runtime": "python", "model": model}, indent=2)
