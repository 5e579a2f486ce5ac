"""The first step: read the new and changed exports into staging."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from weloom_pipeline.errors import BadExport
from weloom_pipeline.sources import limits
from weloom_pipeline.sources.files import ExportFile, NotAChat, Unreadable, describe
from weloom_pipeline.sources.formats import read_export, read_failures
from weloom_pipeline.sources.zips import is_zip, members_of
from weloom_pipeline.stages.event_ledger import EventLedger
from weloom_pipeline.stages.parsed_rows import RowWriter
from weloom_pipeline.stages.pending import changed_files, refusal_stamp, unreadable_stamp
from weloom_pipeline.stages.work import Figures, StagedExport, StagedFile, Work
from weloom_pipeline.store.record import rows


@dataclass
class _Reading:
    """What came of one file, or of one member of a zip."""

    label: str
    number: int
    format: str | None = None
    exports: list[StagedExport] = field(default_factory=list)
    rows: int = 0
    refusal: BadExport | None = None


def parse_exports(work: Work, offered: Sequence[ExportFile], *, skips_known: bool = True) -> Figures:
    changed = changed_files(work.db, work.settings, offered) if skips_known else offered
    # A stamp with a bar in it marks a zip of which some member was refused.
    whole = "select digest from import_files where digest not null and rejection is null and not instr(stamp, '|')"
    imported = {digest for (digest,) in rows(work.db, whole) if skips_known}
    names = {digest.partition(":")[0] for digest in imported}
    with ThreadPoolExecutor(1) as writing, ThreadPoolExecutor(1) as hashing:
        reader = _Reader(work, RowWriter(work.staging, writing), sum(file.size for file in changed))
        outcomes: list[tuple[list[_Reading], str | None]] = []
        for place, file in enumerate(changed):
            # A small file is hashed sooner than handed over, and a huge one may be about to be refused.
            early = hashing.submit(_digest, file) if limits.MB < file.size < 2 * limits.GB else None
            digest = early.result if early else partial(_digest, file)
            is_copy = bool(names) and _name_key(file) in names and digest() in imported
            readings = [] if is_copy else list(reader.read(file, place))
            is_read = is_copy or any(not reading.refusal for reading in readings)
            # A file that changed meanwhile gets a digest that fits no file, so that it is read again.
            suffix = "" if is_read and describe(file.path).stamp == file.stamp else "-"
            outcomes.append((readings, digest() + suffix if is_read else None))
            reader.finish_file(file)
        reader.writer.close()

    everything = [reading for readings, _ in outcomes for reading in readings]
    clashes = reader.events.refusals({reading.number: reading.label for reading in everything if not reading.refusal})
    for reading in everything:
        if reading.number in clashes:
            reading.refusal = BadExport(clashes[reading.number])
    accepted = [reading for reading in everything if not reading.refusal]
    staged = [_staged(work, file, *outcome) for file, outcome in zip(changed, outcomes, strict=True)]
    # An export names its file by place in this list, so the refused members of zips go last.
    files = [entries[0] for entries in staged] + [member for entries in staged for member in entries[1:]]
    exports = [export for reading in accepted for export in reading.exports]
    work.staging.put("files", files)
    work.staging.put("exports", exports)
    work.staging.put("refused events", reader.events.against_archive(clashes))
    return {
        "files offered": len(offered),
        "files unchanged": len(offered) - len(changed),
        "files read": dict(Counter(reading.format for reading in accepted if reading.format)),
        "files rejected": sum(bool(file.rejection) for file in files),
        "chats": len(exports),
        "rows": sum(reading.rows for reading in accepted),
    }


class _Reader:
    def __init__(self, work: Work, writer: RowWriter, total_bytes: int) -> None:
        self.writer, self.events = writer, EventLedger(work.db)
        self._work, self._total = work, total_bytes
        self._readings = self._exports = self._done = self._done_in_file = 0

    def read(self, file: ExportFile, place: int, depth: int = 0) -> Iterator[_Reading]:
        """Side files give no reading."""
        self._readings += 1
        reading = _Reading(file.label, self._readings)
        try:
            with read_failures():
                if is_zip(file):
                    yield from self._read_zip(file, place, depth + 1)
                    return
            self._read_chats(file, place, reading)
        except BadExport as error:
            if isinstance(error, NotAChat) and file.may_be_side_file:
                return
            # Not the error itself, whose traceback holds on to the reader's buffers.
            reading.refusal = type(error)(str(error))
        yield reading

    def finish_file(self, file: ExportFile) -> None:
        self._done, self._done_in_file = self._done + file.size, 0
        self._work.progress("Reading exports", self._done, self._total)

    def _read_zip(self, file: ExportFile, place: int, depth: int) -> Iterator[_Reading]:
        if depth > limits.ZIP_DEPTH:
            raise NotAChat(f"zips are nested past the limit of {limits.ZIP_DEPTH} levels; unpack the outer one")
        with members_of(file) as members:
            readings = [reading for member in members for reading in self.read(member, place, depth)]
        if not readings:
            raise NotAChat("the zip holds no chat export that WeLoom knows")
        yield from readings

    def _read_chats(self, file: ExportFile, place: int, reading: _Reading) -> None:
        found: dict[int, StagedExport] = {}
        for reading.format, part in read_export(file, self._work.settings):
            if id(part.chat) not in found:
                self._exports += 1
                found[id(part.chat)] = StagedExport(self._exports, place, part.chat)
            self.writer.add(found[id(part.chat)].number, part)
            if part.lines:
                self.events.note(reading.number, part)
            reading.rows += len(part.rows)
            self._done_in_file += len(part.records)
            self._work.progress("Reading exports", min(self._done + self._done_in_file, self._total), self._total)
        reading.exports = list(found.values())


def _staged(work: Work, file: ExportFile, readings: list[_Reading], digest: str | None) -> list[StagedFile]:
    """The file's entry for the record, then one for each of its members that was refused."""
    accepted = [reading for reading in readings if not reading.refusal]
    refused = {reading.label: reading.refusal for reading in readings if reading.refusal}
    stamp = refusal_stamp(file.stamp, work.settings) if refused else file.stamp
    if isinstance(own := refused.pop(file.label, None), Unreadable):
        stamp = unreadable_stamp(file.stamp)
    entry = StagedFile(
        file.label,
        stamp,
        digest if accepted or not readings else None,
        ",".join(sorted({reading.format for reading in accepted if reading.format})) or None,
        rows_read=sum(reading.rows for reading in accepted),
        rejection=str(own) if own else None,
    )
    return [entry, *(StagedFile(label, stamp, rejection=str(error)) for label, error in refused.items())]


def _name_key(file: ExportFile) -> str:
    """Some formats know a chat only by the name of its file or folder, so a renamed copy is read again."""
    is_named_by_folder = file.chunks or file.path.suffix.lower() == ".txt"
    name = f"{file.size}/{file.path.parent.name if is_named_by_folder else ''}/{file.path.name}"
    return hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:16]


def _digest(file: ExportFile) -> str:
    """Recognises a moved or copied file."""
    content = hashlib.sha256()
    try:
        for path in (file.path, *file.chunks):
            with path.open("rb", buffering=0) as stream:
                while data := stream.read(min(file.size + 1, 4 * limits.MB)):
                    content.update(data)
    except OSError:
        content.update(os.urandom(16))
    return f"{_name_key(file)}:{content.hexdigest()}"
