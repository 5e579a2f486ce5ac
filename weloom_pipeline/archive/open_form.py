"""The whole archive as JSON lines: a heading, one line a row, the files, and a checksum. docs/store.md has the form."""

import hashlib
import time
from collections.abc import Iterator
from itertools import groupby, islice, starmap
from pathlib import Path
from typing import IO, Any, Union

import apsw
import msgspec
import zstandard
from msgspec import Raw, Struct

from weloom_pipeline import __version__
from weloom_pipeline.archive.backup import NO_COPY, Heading
from weloom_pipeline.archive.carried import RECORD, BadCopy, carried_files, copying, unpacked_file
from weloom_pipeline.archive.tables import blank_record, columns_by_table, holds_blobs, quoted, replace_logic
from weloom_pipeline.progress import Progress, silent
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.raw import pack
from weloom_pipeline.store.record import SCHEMA_VERSION, Connection, set_meta, snapshot, transaction, value

FORMAT, VERSION = "weloom-archive", 1
LONGEST_LINE = 256 * 2**20
_PIECE = 4 * 2**20
_ORIGINALS = "raw_blocks"
_END = b'{"_type":"@end"'


class Start(Heading):
    schema: int
    weloom: str
    created_at: int


class Blob(Struct, gc=False):
    base64: bytes


class Piece(Struct, tag_field="_type", tag="@file", omit_defaults=True):
    """A file, or the next part of one."""

    path: str
    text: str = ""
    base64: bytes = b""


class End(Struct, tag_field="_type", tag="@end"):
    sha256: str
    """Of all the lines before this one."""


def _row_type(table: str, names: list[str]) -> type[Struct]:
    """A null is left out. Original records appear as the JSON they are, rather than compressed."""
    cell = int | float | str | Blob | None
    fields = [
        (f"c{at}", Raw if (table, name) == (_ORIGINALS, "records") else cell, None) for at, name in enumerate(names)
    ]
    rename = {f"c{at}": name for at, name in enumerate(names)}
    return msgspec.defstruct(
        table,
        fields,
        tag_field="_type",
        tag=table,
        rename=rename,
        omit_defaults=True,
        forbid_unknown_fields=True,
        gc=False,
    )


def export_archive(settings: Settings, path: Path, progress: Progress = silent, *, may_replace: bool = False) -> None:
    encoder, digest = msgspec.json.Encoder(), hashlib.sha256()
    with (
        copying(settings, path, progress, is_backup=False, may_replace=may_replace) as (db, draft),
        draft.open("wb") as file,
    ):

        def write(lines: list[Any]) -> None:
            digest.update(encoded := encoder.encode_lines(lines))
            file.write(encoded)

        write([Start(FORMAT, VERSION, SCHEMA_VERSION, __version__, int(time.time()))])
        with snapshot(db):
            for table, names in columns_by_table(db).items():
                task = {"message_rows": "Writing messages", _ORIGINALS: "Writing original records"}.get(table)
                done, total = 0, value(db, f"select count(*) from {quoted(table)}") if task else 0
                for batch in _rows_of(db, table, names):
                    write(batch)
                    if task:
                        progress(task, done := done + len(batch), total)
        for name, source in carried_files(settings).items():
            for piece in _pieces_of(name, source):
                write([piece])
        write([End(digest.hexdigest())])


def _rows_of(db: Connection, table: str, names: list[str]) -> Iterator[list[Struct]]:
    row_type, has_blobs = _row_type(table, names), holds_blobs(db, table)

    def readable(cell: object) -> object:
        if not isinstance(cell, bytes):
            return cell
        return Raw(msgspec.json.format(zstandard.decompress(cell), indent=-1)) if table == _ORIGINALS else Blob(cell)

    found = db.execute(f"select {', '.join(map(quoted, names))} from {quoted(table)}")
    made = (row_type(*map(readable, row)) for row in found) if has_blobs else starmap(row_type, found)
    while batch := list(islice(made, 8 if has_blobs else 5000)):
        yield batch


def _pieces_of(name: str, path: Path) -> Iterator[Piece]:
    with path.open("rb") as file:
        content = file.read(_PIECE)
        while True:
            try:
                yield Piece(name, text=content.decode())
            except UnicodeDecodeError:
                yield Piece(name, base64=content)
            if not (content := file.read(_PIECE)):
                return


def unpack_archive(path: Path, folder: Path, progress: Progress) -> None:
    """Make in `folder` the record and the files that the lines describe. The record has no term index yet."""
    with path.open("rb") as file:
        first = file.readline(4096).removeprefix(b"\xef\xbb\xbf").replace(b"\r", b"")
        try:
            msgspec.json.decode(first, type=Heading).check(FORMAT, VERSION)
            version = msgspec.json.decode(first, type=Start).schema
        except (ValueError, RecursionError):
            raise BadCopy(NO_COPY) from None
        with blank_record(version, folder / RECORD) as db, blank_record(version) as model:
            db.execute("pragma journal_mode = off; pragma synchronous = off; pragma cache_size = -64000").fetchall()
            replace_logic(db, None)
            try:
                with transaction(db):
                    _load(db, _checked_pieces(file, first, path.stat().st_size, progress), folder)
                    set_meta(db, "derivation", None)
            except (ValueError, RecursionError, OverflowError, apsw.ConstraintError, apsw.MismatchError) as error:
                raise BadCopy(f"it is damaged ({error})") from None
            replace_logic(db, model)


def _checked_pieces(file: IO[bytes], first: bytes, size: int, progress: Progress) -> Iterator[bytes]:
    """Whole lines, some at a time. Carriage returns do not count: an editor or git may have added them."""
    digest = hashlib.sha256(first)
    while piece := file.read(_PIECE):
        if len(rest := file.readline(LONGEST_LINE)) == LONGEST_LINE:
            raise BadCopy(f"a line is longer than {LONGEST_LINE // 2**20} MB")
        piece = (piece + rest).replace(b"\r", b"")
        end = 0 if piece.startswith(_END) else piece.find(b"\n" + _END) + 1 or len(piece)
        digest.update(lines := piece[:end])
        if end == len(piece) and file.tell() == size:
            break
        if (
            end < len(piece)
            and msgspec.json.decode(piece[end:] + file.read(_PIECE), type=End).sha256 != digest.hexdigest()
        ):
            raise BadCopy("it is damaged or was edited: it does not match its checksum")
        yield lines
        progress("Reading the archive", file.tell(), size)
        if end < len(piece):
            return
    raise BadCopy("it is cut short: its last line is missing")


def _load(db: Connection, pieces: Iterator[bytes], folder: Path) -> None:
    tables = {_row_type(table, names): (table, names) for table, names in columns_by_table(db).items()}
    decoder = msgspec.json.Decoder(Union[(Piece, *tables)])
    begun: set[object] = set()
    for piece in pieces:
        for kind, lines in groupby(decoder.decode_lines(piece), type):
            if kind is Piece:
                for line in lines:
                    with unpacked_file(folder, line.path, "ab" if line.path in begun else "xb") as file:
                        file.write(line.text.encode() + line.base64)
                    begun.add(line.path)
                continue
            table, names = tables[kind]
            if kind not in begun:
                db.execute(f"delete from {quoted(table)}")
                begun.add(kind)
            found: Iterator[Any] = map(msgspec.structs.astuple, lines)
            if holds_blobs(db, table):
                found = (tuple(map(_stored, row)) for row in found)
            marks = ", ".join("?" * len(names))
            db.executemany(f"insert into {quoted(table)} ({', '.join(map(quoted, names))}) values ({marks})", found)


def _stored(cell: object) -> object:
    return pack(bytes(cell)) if isinstance(cell, Raw) else cell.base64 if isinstance(cell, Blob) else cell
