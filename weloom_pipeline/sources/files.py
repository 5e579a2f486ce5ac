"""An export as a reader sees it, and the walk that finds exports. Nothing here reads a file's content."""

import os
import re
import stat
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

from weloom_pipeline.errors import BadExport

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".txt", ".zip")
_SIDE_FILES = frozenset(
    f"{name}.json"
    for name in (
        "user", "users", "user_settings", "projects", "memories", "message_feedback", "model_comparisons",
        "shared_conversations", "export_manifest", "conversation_asset_file_names", "library_files", "sora", "shopping",
    )
)  # fmt: skip
_ATTACHMENT_FOLDERS = frozenset({"media", "files", "resources", "attachments", "stickers", "projects"})
# How WeFlow and QQChatExporter name the outputs that are not JSON.
_OTHER_OUTPUT = re.compile(
    r"((?:私聊|群聊|公众号|曾经的好友)_.+|(?:friend|group)_.+_\d{8}_\d{6})\.(csv|html|md|sql|txt|xlsx)"
)


class NotAChat(BadExport):
    """The file is in no format that WeLoom knows."""


class Unreadable(BadExport):
    """The system would not hand over the file's bytes, which may pass without the file changing."""


@dataclass(frozen=True)
class ExportFile:
    path: Path
    stamp: str
    """Changes whenever the file, or a chunk that belongs to it, does."""
    size: int
    may_be_side_file: bool = False
    """Whether it is passed over without complaint if it turns out to be no chat."""
    chunks: tuple[Path, ...] = ()
    problem: str | None = None
    """Why it cannot be opened, where that is known beforehand."""

    @cached_property
    def label(self) -> str:
        """The path as it is stored and shown."""
        return as_text(str(self.path))

    def open(self) -> IO[bytes]:
        if self.problem:
            raise BadExport(self.problem)
        return self.path.open("rb")

    def beside(self, relative: str) -> "ExportFile":
        """A file that this one names, which must lie inside this one's folder."""
        folder = self.path.parent.resolve()
        target = Path(os.path.realpath(folder / inner_path(relative)))
        if not target.is_relative_to(folder):
            raise BadExport(f"it names {relative!r}, which is a link to outside its folder")
        if not target.is_file():
            raise BadExport(f"it names {relative!r}, which is missing")
        return describe(target)


def as_text(name: str) -> str:
    """A file name can hold bytes that are no characters, and nothing stores those."""
    return name.encode(errors="backslashreplace").decode()


def inner_path(name: str) -> PurePosixPath:
    """A path from a manifest or a zip. It is refused if, on any system, it would lead out of the folder."""
    path = PurePosixPath(name.replace("\\", "/"))
    if PureWindowsPath(name).anchor or ".." in path.parts or "\0" in name:
        raise BadExport(f"the path {name!r} leads outside the export's folder")
    return path


def is_passed_over(name: str, neighbours: Collection[str]) -> bool:
    """Whether a file or folder is hidden, holds avatars, or is read only through the manifest beside it."""
    is_chunks = name == "chunks" and "manifest.json" in neighbours
    return is_chunks or name.startswith((".", "~$", "__MACOSX")) or name.lower() == "avatars.json"


def has_export_suffix(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES)


def is_output_without_json(name: str, neighbours: Collection[str]) -> bool:
    """Whether an exporter saved a chat in another form, and in that form alone."""
    output = _OTHER_OUTPUT.fullmatch(name)
    return output is not None and f"{output[1]}.json" not in neighbours


def wrong_form(name: str) -> str:
    return f"a chat saved as {Path(name).suffix} cannot be read; export it again as JSON"


def may_be_side_file(folders: Sequence[str], name: str, neighbours: Collection[str]) -> bool:
    """Names only excuse a file from being a chat; one that is a chat is imported whatever it is called."""
    if is_output_without_json(name, neighbours):
        return False
    name = name.lower()
    if name.startswith("_chat") or "whatsapp" in name:
        return False
    is_attachment = "_chat.txt" in neighbours or not _ATTACHMENT_FOLDERS.isdisjoint(folders)
    return is_attachment or name.endswith(".txt") or name in _SIDE_FILES


def find_exports(places: Iterable[Path]) -> list[ExportFile]:
    """The files that may be chats, among these files and under these folders."""
    found: dict[Path, ExportFile] = {}
    for place in places:
        if os.path.isdir(place):  # noqa: PTH112 (Path.is_dir raises where a parent may not be entered)
            found = {file.path: file for file in _walk(place, (), set())} | found
        else:
            found[place] = describe(place)
    return sorted(found.values(), key=lambda file: str(file.path))


def describe(path: Path, may_be_side_file: bool = False) -> ExportFile:
    try:
        chunks = sorted(filter(Path.is_file, path.parent.glob("chunks/*"))) if path.name == "manifest.json" else []
        stats = [file.stat() for file in (path, *chunks)]
    except OSError as error:
        is_broken_link = isinstance(error, FileNotFoundError) and path.is_symlink()
        return _unusable(path, "it is a link to something that is missing" if is_broken_link else cause_of(error))
    if not stat.S_ISREG(stats[0].st_mode):
        return _unusable(path, "it is not an ordinary file")
    size = sum(found.st_size for found in stats)
    stamp = f"{len(stats)}:{size}:{max(found.st_mtime_ns for found in stats)}"
    return ExportFile(path, stamp, size, may_be_side_file, tuple(chunks))


def cause_of(error: OSError) -> str:
    if isinstance(error, FileNotFoundError):
        return "it was moved or deleted before it could be read"
    return f"it cannot be read: {error.strerror or error}"


def _unusable(path: Path, problem: str) -> ExportFile:
    return ExportFile(path, problem, 0, problem=problem)


def _walk(folder: Path, folders: tuple[str, ...], entered: set[str]) -> Iterator[ExportFile]:
    """Follows links to folders, each folder once."""
    if (real := os.path.realpath(folder)) in entered:
        return
    entered.add(real)
    try:
        with os.scandir(folder) as listing:
            entries = {entry.name: entry for entry in listing}
    except OSError as error:
        yield _unusable(folder, cause_of(error))
        return
    for name, entry in sorted(entries.items()):
        if is_passed_over(name, entries):
            continue
        is_link = entry.is_symlink()
        if os.path.isdir(entry) if is_link else entry.is_dir():  # noqa: PTH112
            yield from _walk(folder / name, (*folders, name), entered)
        elif has_export_suffix(name) or (is_link and not os.path.exists(entry)):  # noqa: PTH110
            yield describe(folder / name, may_be_side_file(folders, name, entries))
        elif is_output_without_json(name, entries):
            yield _unusable(folder / name, wrong_form(name))
