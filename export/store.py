"""The model store: one live archive for each name, and the way back to earlier ones.

NAME.mar                     what TorchServe loads
.versions/NAME/VERSION.mar   each version that a switch has involved
.versions/NAME/history       the versions that were live before, oldest first
.servers/                    a link for each running `befund serve`
"""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from befund.bundle import LABELER_NAME, SHIPPED_LABELER, Manifest, open_bundle
from befund.errors import BefundError
from befund.files import staged_for_all
from export.archive import (
    archive_path,
    check_archive,
    holds_shipped_labeler,
    holds_shipped_labeler_of_this_befund,
    pack,
    read_archive,
    write_archive,
)

# Hidden, since TorchServe takes any other folder in the store for a model.
SERVERS_FOLDER = ".servers"
_VERSIONS_FOLDER = ".versions"


def server_marks(store: Path) -> list[Path]:
    """For each server on this store, a file in its state folder. It goes when the server stops."""
    marks = []
    try:
        # Not glob and exists, which can take a folder that they may not read for an empty one.
        for link in (store / SERVERS_FOLDER).iterdir() if (store / SERVERS_FOLDER).exists() else ():
            with suppress(FileNotFoundError):
                marks.append(link.resolve(strict=True))
    except PermissionError:
        raise BefundError(f"Another user serves {store}. Run this command as that user.") from None
    return marks


def names_with_earlier_versions(store: Path) -> list[str]:
    names = sorted(path.name for path in (store / _VERSIONS_FOLDER).glob("*"))
    return [name for name in names if Versions(store, name).earlier()]


def ensure_labeler(store: Path) -> None:
    """Put the shipped labeler into a store that has no labeler, or an outdated stand-in."""
    labeler = Versions(store, LABELER_NAME)
    if labeler.live.exists():
        if not labeler.has_stand_in() or holds_shipped_labeler_of_this_befund(labeler.live):
            return
    elif labeler.folder.exists():
        raise BefundError(
            f"{labeler.live} is missing. Pack the labeler you want with `befund export`, or go "
            "back with `befund rollback`."
        )
    # A read-only store is served as it is.
    if not store.exists() or os.access(store, os.W_OK):
        write_archive(SHIPPED_LABELER, store)


def is_same_model(one: Manifest, other: Manifest) -> bool:
    return (one.version, one.card, one.checksums) == (other.version, other.card, other.checksums)


@dataclass(frozen=True)
class Versions:
    """One model's archives. After a kill at any point, a whole archive is live."""

    store: Path
    name: str

    @property
    def live(self) -> Path:
        return archive_path(self.store, self.name)

    @property
    def folder(self) -> Path:
        return self.store / _VERSIONS_FOLDER / self.name

    @property
    def _history(self) -> Path:
        return self.folder / "history"

    def has_stand_in(self) -> bool:
        """Whether the shipped labeler is live by default, and not by a release or rollback."""
        return holds_shipped_labeler(self.live) and not self._history.exists()

    def install(self, bundle: Path) -> bool:
        """Make the bundle live, unless it would replace a model that someone may rely on."""
        # Packing the live bundle again brings its archive up to this befund's code.
        if not self.live.exists() or self.is_live(open_bundle(bundle)):
            write_archive(bundle, self.store)
        elif self.has_stand_in() and bundle == SHIPPED_LABELER:
            ensure_labeler(self.store)
        elif self.has_stand_in() and not server_marks(self.store):
            self.advance(self.add(bundle))
        else:
            return False
        return True

    def is_live(self, manifest: Manifest) -> bool:
        return self.live.exists() and is_same_model(read_archive(self.live), manifest)

    def add(self, bundle: Path) -> Path:
        """Write the bundle's archive among the versions. A version never changes its meaning."""
        manifest = open_bundle(bundle)
        target = self._archive_of(manifest.version)
        for path in (self.live, target):
            known = read_archive(path) if path.exists() else manifest
            if known.version == manifest.version and not is_same_model(known, manifest):
                raise BefundError(
                    f"{path} is another model with the version {manifest.version}. "
                    "Export this one with a new --version."
                )
        return pack(bundle, target)

    def advance(self, archive: Path) -> None:
        if self.live.exists():
            self._write_history([*self.earlier(), self._keep_live()])
        _copy(archive, self.live)

    def previous(self) -> Path:
        if not (earlier := self.earlier()):
            raise BefundError(f"{self.store} has no earlier version of {self.name}.")
        archive = self._archive_of(earlier[-1])
        check_archive(archive)
        return archive

    def retreat(self) -> None:
        archive, earlier = self.previous(), self.earlier()
        if self.live.exists():
            self._keep_live()
        _copy(archive, self.live)
        self._write_history(earlier[:-1])

    def _archive_of(self, version: str) -> Path:
        return self.folder / f"{version}.mar"

    def _keep_live(self) -> str:
        version = read_archive(self.live).version
        kept = self._archive_of(version)
        # A live archive that has been damaged must not replace its whole copy.
        with suppress(BefundError):
            if kept.exists():
                check_archive(self.live)
            _copy(self.live, kept)
        return version

    def earlier(self) -> list[str]:
        versions = self._history.read_text().split() if self._history.exists() else []
        # A switch that was killed half way leaves the live version at the end.
        if versions and self.live.exists() and versions[-1] == read_archive(self.live).version:
            versions.pop()
        return versions

    def _write_history(self, versions: list[str]) -> None:
        with staged_for_all(self._history) as draft:
            draft.write_text("".join(f"{version}\n" for version in versions))


def _copy(source: Path, target: Path) -> None:
    with staged_for_all(target) as draft:
        shutil.copyfile(source, draft)
