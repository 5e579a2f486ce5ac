"""Read the exports inside a zip in place. No member is ever written under its own name."""

import shutil
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import IO

from weloom_pipeline.errors import BadExport
from weloom_pipeline.sources import limits
from weloom_pipeline.sources.files import (
    ExportFile,
    has_export_suffix,
    inner_path,
    is_output_without_json,
    is_passed_over,
    may_be_side_file,
    wrong_form,
)

DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError)
"""What reading a damaged zip raises."""
_IS_ENCRYPTED, _HAS_UTF8_NAME = 0x1, 0x800


@dataclass(frozen=True, kw_only=True)
class Member(ExportFile):
    archive: zipfile.ZipFile
    entry: zipfile.ZipInfo
    entries: Mapping[PurePosixPath, zipfile.ZipInfo]

    def open(self) -> IO[bytes]:
        if self.problem:
            raise BadExport(self.problem)
        inner_path(self.entry.filename)
        if excess := _excess(self.entry.file_size, self.entry.compress_size):
            raise BadExport(excess)
        if self.entry.flag_bits & _IS_ENCRYPTED:
            raise BadExport("the zip has a password; unpack it and import the folder")
        # Python unpacks the other methods without a bound on memory, or not at all.
        if self.entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BadExport("the zip uses an unusual compression method; unpack it and import the folder")
        return self.archive.open(self.entry)

    def beside(self, relative: str) -> ExportFile:
        inner = inner_path(relative)
        if not (entry := self.entries.get(_name_of(self.entry).parent / inner)):
            raise BadExport(f"it names {relative!r}, which is missing")
        return replace(self, path=self.path.parent / inner, size=entry.file_size, entry=entry)


def is_zip(file: ExportFile) -> bool:
    if file.path.suffix.lower() in (".json", ".jsonl"):
        return False
    with file.open() as stream:
        return stream.read(4) in (b"PK\3\4", b"PK\5\6")


@contextmanager
def members_of(file: ExportFile) -> Iterator[list[Member]]:
    """The members that may be chats, readable until the block ends."""
    with ExitStack() as stack:
        stream = stack.enter_context(file.open())
        if isinstance(file, Member):
            # A zip is read by jumping about in it, which a packed stream can only do by starting over.
            copy = stack.enter_context(tempfile.SpooledTemporaryFile(32 * limits.MB))
            shutil.copyfileobj(stream, copy)
            stream = copy
        yield _choose(file, stack.enter_context(zipfile.ZipFile(stream)))


def _choose(file: ExportFile, archive: zipfile.ZipFile) -> list[Member]:
    named = [(_name_of(entry), entry) for entry in archive.infolist() if not entry.filename.endswith("/")]
    listed = [(path, entry) for path, entry in named if has_export_suffix(path.name)]
    # A member that is too large by itself is refused when it is opened, and costs the others nothing.
    fitting = [entry for _, entry in listed if not _excess(entry.file_size, entry.compress_size)]
    on_disk = file.entry.compress_size if isinstance(file, Member) else file.size
    packed = min(on_disk, sum(entry.compress_size for entry in fitting))
    if excess := _excess(sum(entry.file_size for entry in fitting), packed):
        raise BadExport(excess)
    entries = dict(listed)
    names_in: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for path in entries:
        names_in[path.parts[:-1]].add(path.name)
    # Assistants add new kinds of side file all the time.
    is_assistants = any(path.name.startswith("conversations") for path in entries)
    members = []
    for path, entry in named:
        parts, neighbours = path.parts, names_in[path.parts[:-1]]
        if path not in entries and not is_output_without_json(path.name, neighbours):
            continue
        if not any(part != ".." and is_passed_over(part, names_in[parts[:at]]) for at, part in enumerate(parts)):
            is_extra = is_assistants and path.suffix != ".zip" and not path.name.startswith("conversations")
            is_side = is_extra or may_be_side_file(parts[:-1], path.name, neighbours)
            shown = type(file.path)(f"{file.path}/{path}")
            member = Member(shown, file.stamp, entry.file_size, is_side, archive=archive, entry=entry, entries=entries)
            members.append(member if path in entries else replace(member, problem=wrong_form(path.name)))
    return members


def _excess(unpacked: int, packed: int) -> str | None:
    """Which limit these sizes pass. The stated sizes bind: Python stops unpacking a member at its stated size."""
    if unpacked > limits.FILE_BYTES:
        return f"unpacked, it {limits.TOO_LARGE}"
    if unpacked > max(limits.ZIP_RATIO_FROM, limits.ZIP_RATIO * packed):
        return (
            f"it would unpack to {unpacked // limits.MB:,} MB, past the limit of {limits.ZIP_RATIO} times its size; "
            "if it really is an export, unpack it and import the folder"
        )
    return None


def _name_of(entry: zipfile.ZipInfo) -> PurePosixPath:
    """macOS writes UTF-8 names without saying so, and Chinese Windows writes GBK."""
    name = entry.filename
    if not entry.flag_bits & _HAS_UTF8_NAME and not name.isascii():
        # On Windows `filename` has had its backslashes replaced, and in GBK that byte can be half a character.
        written = entry.orig_filename.encode("cp437")
        try:
            name = written.decode()
        except UnicodeDecodeError:
            name = written.decode("gb18030", errors="replace")
    return PurePosixPath(name.replace("\\", "/"))
