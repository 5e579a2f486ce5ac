"""The first step: read the new and changed exports into staging."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import msgspec
import numpy as np
import polars as pl

from weloom_pipeline.errors import BadExport
from weloom_pipeline.sources.files import ExportFile
from weloom_pipeline.sources.formats import read_export
from weloom_pipeline.sources.rows import Part
from weloom_pipeline.stages.pending import changed_files
from weloom_pipeline.stages.work import Figures, StagedExport, StagedFile, Work
from weloom_pipeline.store.raw import pack
from weloom_pipeline.store.record import rows
from weloom_pipeline.store.staging import Staging
from weloom_pipeline.transforms.columns import PARSED
from weloom_pipeline.vocabulary import RECORDS_PER_BLOCK

_FLUSH_BYTES = 24_000_000


def parse_exports(work: Work, offered: Sequence[ExportFile]) -> Figures:
    changed = changed_files(work.db, work.settings, offered)
    files = [StagedFile(str(file.path), file.stamp) for file in changed]
    exports: list[StagedExport] = []
    total, done = sum(file.size for file in changed), 0
    imported = {digest for (digest,) in rows(work.db, "select digest from import_files where rejection is null")}
    with ThreadPoolExecutor(1) as writing, ThreadPoolExecutor(1) as hashing:
        writer = _Writer(work.staging, writing)
        digests = [hashing.submit(_digest, file) for file in changed]
        for number, (file, staged) in enumerate(zip(changed, files, strict=True)):
            found: dict[int, StagedExport] = {}
            read = 0
            try:
                if not imported or digests[number].result() not in imported:
                    for staged.format, part in read_export(file, work.settings):
                        if id(part.chat) not in found:
                            found[id(part.chat)] = StagedExport(writer.new_export(), number, part.chat)
                        writer.add(found[id(part.chat)].number, part)
                        staged.rows_read += len(part.rows)
                        read = min(read + len(part.records), file.size)
                        work.progress("Reading exports", done + read, total)
                staged.digest = digests[number].result()
                exports += found.values()
            except BadExport as error:
                staged.rejection, staged.rows_read = str(error), 0
            done += file.size
        writer.close()
    work.staging.put("files", files)
    work.staging.put("exports", exports)
    return {
        "files offered": len(offered),
        "files unchanged": len(offered) - len(changed),
        "files read": dict(Counter(file.format for file in files if file.format and not file.rejection)),
        "files rejected": sum(bool(file.rejection) for file in files),
        "chats": len(exports),
        "rows": sum(file.rows_read for file in files),
    }


def _digest(file: ExportFile) -> str:
    """Covers the name too, since some formats know a chat only by it."""
    try:
        with file.path.open("rb") as stream:
            content = hashlib.file_digest(stream, "sha256")
    except OSError as error:
        raise BadExport(f"it cannot be read: {error.strerror}") from None
    is_named_by_folder = file.path.name in ("manifest.json", "_chat.txt")
    content.update(
        f"{file.size}/{file.path.parent.name if is_named_by_folder else ''}/{file.path.name}".encode(errors="replace")
    )
    return content.hexdigest()


class _Writer:
    """Gathers parts, and on another thread turns them into frames, compresses their records and stages both."""

    def __init__(self, staging: Staging, pool: ThreadPoolExecutor) -> None:
        self._staging, self._pool = staging, pool
        self._encoder = msgspec.json.Encoder()
        self._parts: list[tuple[int, int, bytes, bytes]] = []
        self._bytes = self._exports = self._blocks = 0
        self._writing: Future[None] | None = None

    def new_export(self) -> int:
        self._exports += 1
        return self._exports

    def add(self, export: int, part: Part) -> None:
        self._parts.append((export, len(part.rows), self._encoder.encode_lines(part.rows), part.records))
        self._bytes += len(part.records)
        if self._bytes > _FLUSH_BYTES:
            self._flush()

    def close(self) -> None:
        self._flush()
        self._wait()

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _flush(self) -> None:
        self._wait()
        self._writing = self._pool.submit(self._write, self._parts, self._blocks)
        self._blocks += len(self._parts)
        self._parts, self._bytes = [], 0

    def _write(self, parts: list[tuple[int, int, bytes, bytes]], first_block: int) -> None:
        exports, sizes = (np.array([part[field] for part in parts], np.int64) for field in (0, 1))
        blocks = np.arange(first_block, first_block + len(parts))
        lines = b"".join(part[2] for part in parts)
        frame = pl.read_ndjson(lines, schema=PARSED) if lines else PARSED.to_frame()
        # A row's place among all rows is the order of the file; the offsets turn that into its place in its block.
        offsets = blocks * RECORDS_PER_BLOCK - (sizes.cumsum() - sizes)
        frame = frame.with_columns(
            pl.col("kind").fill_null(0),
            pl.col("msg_type").fill_null(""),
            export=pl.Series(exports.repeat(sizes)),
            raw_ref=pl.Series(offsets.repeat(sizes) + np.arange(frame.height)),
        )
        self._staging.append("parsed", frame.drop_nulls("create_time"))
        records = pl.Series([pack(part[3]) for part in parts], dtype=pl.Binary)
        self._staging.append("blocks", pl.DataFrame({"block": blocks, "size": sizes, "records": records}))
