"""A backup: one zip with a snapshot of the record, the reports and the model cache, and a checksum of each."""

import hashlib
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct

from weloom_pipeline import __version__
from weloom_pipeline.archive.carried import RECORD, BadCopy, carried_files, copying, scratch_folder, unpacked_file
from weloom_pipeline.progress import Progress, silent
from weloom_pipeline.settings import Settings

FORMAT, VERSION = "weloom-backup", 1
MANIFEST = "manifest.json"
LARGEST_MANIFEST = 256 * 2**20
NO_COPY = "it is neither a WeLoom backup nor the output of `weloom export --format jsonl`"
_PIECE = 4 * 2**20


class Entry(Struct, frozen=True):
    size: int
    sha256: str


class Heading(Struct):
    """What every version of either kind of copy begins with."""

    format: str
    version: int

    def check(self, format: str, newest: int) -> None:
        if self.format != format or self.version < 1:
            raise BadCopy(NO_COPY)
        if self.version > newest:
            raise BadCopy(f"it has format {self.version}, from a newer WeLoom. Upgrade WeLoom")


class Manifest(Heading):
    weloom: str
    created_at: int
    files: dict[str, Entry]


def back_up(settings: Settings, path: Path, progress: Progress = silent, *, may_replace: bool = False) -> Manifest:
    manifest = Manifest(FORMAT, VERSION, __version__, int(time.time()), {})
    with (
        copying(settings, path, progress, is_backup=True, may_replace=may_replace) as (db, draft),
        scratch_folder(settings, "backup") as scratch,
        # Not compressed: most of the record is already, and a file that cannot swell is safe to unpack.
        zipfile.ZipFile(draft, "w") as packed,
    ):
        progress("Taking a snapshot", 0, 1)
        # One state of the record, whatever the server writes meanwhile. A scratch file need not survive a crash.
        db.pragma("synchronous", "off")
        db.execute("vacuum into ?", (str(record := scratch / RECORD),))
        db.pragma("synchronous", "full")
        progress("Taking a snapshot", 1, 1)
        for name, source in ({RECORD: record} | carried_files(settings)).items():
            report = partial(progress if name == RECORD else silent, "Writing the backup")
            with source.open("rb") as reading, packed.open(name, "w", force_zip64=True) as writing:
                manifest.files[name] = _copy(reading, writing, report, source.stat().st_size)
        packed.writestr(MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))
    return manifest


def unpack_backup(path: Path, folder: Path, progress: Progress) -> None:
    """Write the files that the manifest lists into `folder`, each checked against it."""
    try:
        with zipfile.ZipFile(path) as packed:
            members = {member.filename: member for member in packed.infolist()}
            if MANIFEST not in members or RECORD not in members:
                raise BadCopy("it is a zip, but no WeLoom backup. For a chat export, use `weloom import`")
            total = sum(member.file_size for member in members.values())
            is_packed = any(member.compress_type or member.flag_bits & 1 for member in members.values())
            if is_packed or total > path.stat().st_size or members[MANIFEST].file_size > LARGEST_MANIFEST:
                raise BadCopy("it is not as `weloom backup` wrote it: it was compressed again, or overstates its size")
            text = packed.read(MANIFEST)
            msgspec.json.decode(text, type=Heading).check(FORMAT, VERSION)
            listed = msgspec.json.decode(text, type=Manifest).files
            if odd := (listed.keys() ^ members.keys()) - {MANIFEST}:
                raise BadCopy(f"its manifest and its contents disagree about {min(odd)[:100]!r}")
            for name, entry in listed.items():
                report = partial(progress if name == RECORD else silent, "Unpacking")
                with packed.open(name) as reading, unpacked_file(folder, name) as writing:
                    found = _copy(reading, writing, report, entry.size)
                if found != entry:
                    raise BadCopy(f"it is damaged: {name} does not match its checksum")
    except (zipfile.BadZipFile, EOFError, NotImplementedError, ValueError, RecursionError) as error:
        raise BadCopy(f"it is damaged or cut short ({error})") from None


def _copy(reading: IO[bytes], writing: IO[bytes], report: Callable[[int, int], None], total: int) -> Entry:
    digest, size = hashlib.sha256(), 0
    while piece := reading.read(_PIECE):
        digest.update(piece)
        size += writing.write(piece)
        report(size, total)
    return Entry(size, digest.hexdigest())
