"""An export as a reader sees it, and the walk that finds exports."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from weloom_pipeline.errors import BadExport

SUFFIXES = (".json", ".jsonl", ".txt", ".zip")
SIDE_FILES = ("avatars.json",)


@dataclass(frozen=True)
class ExportFile:
    path: Path
    stamp: str
    """Changes whenever the file, or a chunk that belongs to it, does."""
    size: int

    def open(self) -> IO[bytes]:
        return self.path.open("rb")

    def beside(self, relative: str) -> "ExportFile":
        """A file that this one names, which must lie inside this one's folder."""
        folder = self.path.parent.resolve()
        target = (folder / relative.replace("\\", "/")).resolve()
        if not target.is_relative_to(folder):
            raise BadExport(f"it names {relative!r}, which is outside its folder")
        if not target.is_file():
            raise BadExport(f"it names {relative!r}, which is missing")
        return _describe(target)


def find_exports(places: Iterable[Path]) -> list[ExportFile]:
    """The files that may be chats, among these files and under these folders. Nothing is opened."""
    found = {file.path: file for place in places for file in (_walk(place) if place.is_dir() else [_describe(place)])}
    return [found[path] for path in sorted(found)]


def _walk(folder: Path) -> Iterator[ExportFile]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        if "manifest.json" in names and "chunks" in folders:
            folders.remove("chunks")
        for name in names:
            if name.lower().endswith(SUFFIXES) and not name.startswith((".", "~$")) and name not in SIDE_FILES:
                yield _describe(Path(parent, name))


def _describe(path: Path) -> ExportFile:
    chunks = sorted(path.parent.glob("chunks/*")) if path.name == "manifest.json" else []
    stats = [file.stat() for file in (path, *chunks)]
    size = sum(stat.st_size for stat in stats)
    return ExportFile(path, f"{len(stats)}:{size}:{max(stat.st_mtime_ns for stat in stats)}", size)
