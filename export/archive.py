"""Pack a bundle and the code that runs it into a TorchServe archive.

A .mar is a zip file with a manifest. It is written here, and not by torch-model-archiver, because
that tool deletes `$TMPDIR/<model name>` and can leave half an archive in the store.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile, ZipInfo

import befund
import handlers
from befund.bundle import MANIFEST_FILE, SHIPPED_LABELER, Manifest, open_bundle, parse_manifest
from befund.errors import BefundError
from befund.files import staged_for_all
from handlers import BUNDLE_FOLDER

_LEFT_OUT = {"__pycache__", "shipped", "cli", "tables"}
_SHIPPED_MARK = b"shipped "
_REMEDY = "Remove it, and pack its bundle again with `befund export`."
_MODEL_CONFIG_FILE = "model-config.yaml"
# A lone request waits out the whole batch delay. A dead worker is started again for three weeks.
_MODEL_CONFIG = {"maxBatchDelay": 1, "maxRetryTimeoutInSec": 21 * 24 * 3600}
_CONFIG_OF_KIND = {
    "labeler": {"batchSize": 32, "jobQueueSize": 256, "responseTimeout": 600},
    # An image is ten crops already, and alone, a file that crashes a codec costs no other request.
    # A full queue of the largest files fits into Java's heap.
    "classifier": {"batchSize": 1, "jobQueueSize": 32, "responseTimeout": 120},
}


def archive_path(store: Path, name: str) -> Path:
    return store / f"{name}.mar"


def is_servable(manifest: Manifest) -> bool:
    return manifest.card.kind in _CONFIG_OF_KIND


def write_archive(bundle: Path, store: Path) -> Path:
    """The store holds one archive a model name, since TorchServe would pick any of several."""
    return pack(bundle, archive_path(store, open_bundle(bundle).name))


def pack(bundle: Path, path: Path) -> Path:
    manifest = open_bundle(bundle)
    if not is_servable(manifest):
        raise BefundError(f"{bundle} is a {manifest.card.kind}, which is not served by itself.")
    with staged_for_all(path) as draft, ZipFile(draft, "w", strict_timestamps=False) as archive:
        archive.writestr(ZipInfo("MAR-INF/MANIFEST.json"), _torchserve_manifest(manifest))
        config = json.dumps(_MODEL_CONFIG | _CONFIG_OF_KIND[manifest.card.kind], indent=2)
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
    with _opened(path) as archive:
        return archive.read(f"{BUNDLE_FOLDER}/{name}")


def check_archive(path: Path) -> None:
    """TorchServe skips an archive that fails a CRC, and says Healthy all the same."""
    with _opened(path) as archive:
        name = archive.testzip()
    if name:
        raise BefundError(f"{path} is damaged: {name} fails its checksum. {_REMEDY}")


def unpack_bundle(path: Path, folder: Path) -> Path:
    folder.mkdir()
    for name in (MANIFEST_FILE, *read_archive(path).checksums):
        (folder / Path(name).name).write_bytes(read_from_archive(path, name))
    return folder


@contextmanager
def _opened(path: Path) -> Iterator[ZipFile]:
    with path.open("rb") as file:
        try:
            with ZipFile(file) as archive:
                yield archive
        # What zipfile raises depends on the field that is damaged.
        except Exception:
            raise BefundError(f"{path} is damaged, or is not befund's. {_REMEDY}") from None


def holds_shipped_labeler(path: Path) -> bool:
    return _mark_of(path).startswith(_SHIPPED_MARK)


def holds_shipped_labeler_of_this_befund(path: Path) -> bool:
    return _mark_of(path) == _shipped_mark()


def _mark_of(path: Path) -> bytes:
    with _opened(path) as archive:
        return archive.comment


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
        "handler": f"handlers.{manifest.card.kind}",
        "configFile": _MODEL_CONFIG_FILE,
    }
    return json.dumps({"runtime": "python", "model": model}, indent=2)
