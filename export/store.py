"""The model store: one live archive for each name, and the way back to earlier ones.

NAME.mar                     what TorchServe loads
.versions/NAME/VERSION.mar   each version that a switch has involved
.versions/NAME/history       the versions that were live before, oldest first
.servers/                    a link for each running `befund serve`
"""

import shutil
from dataclasses import dataclass
from pathlib import Path

from befund.bundle import Manifest, open_bundle
from befund.errors import BefundError
from befund.files import staged
from export.archive import (
    VERSIONS_FOLDER,
    archive_path,
    check_archive,
    is_stand_in,
    pack,
    read_archive,
    write_archive,
)

SERVERS_FOLDER = ".servers"


def server_records(store: Path) -> list[Path]:
    """The record of each server on this store. A server removes its own when it stops."""
    return [link.resolve() for link in (store / SERVERS_FOLDER).glob("*") if link.exists()]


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
    def _folder(self) -> Path:
        return self.store / VERSIONS_FOLDER / self.name

    def install(self, bundle: Path) -> bool:
        """Make the bundle live, unless it would replace a model that someone may rely on."""
        # Packing the live bundle again brings its archive up to this befund's code.
        if not self.live.exists() or self.is_live(open_bundle(bundle)):
            write_archive(bundle, self.store)
        elif is_stand_in(self.store, self.name) and not server_records(self.store):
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
        return self._folder / f"{version}.mar"

    def _keep_live(self) -> str:
        version = read_archive(self.live).version
        _copy(self.live, self._archive_of(version))
        return version

    def earlier(self) -> list[str]:
        history = self._folder / "history"
        versions = history.read_text().split() if history.exists() else []
        # A switch that was killed half way leaves the live version at the end.
        if versions and self.live.exists() and versions[-1] == read_archive(self.live).version:
            versions.pop()
        return versions

    def _write_history(self, versions: list[str]) -> None:
        with staged(self._folder / "history") as draft:
            draft.write_text("".join(f"{version}\n" for version in versions))


def _copy(source: Path, target: Path) -> None:
    with staged(target) as draft:
        shutil.copyfile(source, draft)
