"""Decode JSON as exporters write it, and read files of lines in small blocks."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

from weloom_pipeline.errors import BadExport
from weloom_pipeline.sources import limits
from weloom_pipeline.sources.files import ExportFile
from weloom_pipeline.vocabulary import RECORDS_PER_BLOCK

T = TypeVar("T")

BLOCK_BYTES = 256 * 1024
NOT_UTF8 = "it is not UTF-8 text; save it again as UTF-8"
TOO_DEEP = f"it is nested more deeply than the limit of {limits.NESTING} levels"
DECODING_ERRORS = (msgspec.DecodeError, RecursionError)
# A first half counts as lone only when what follows it is in view, since a buffer may end inside a pair.
_ESCAPES = re.compile(
    rb"\\(?:\\|u[dD](?:[89abAB]\w\w\\u[dD][c-fC-F]\w\w|([89abAB]\w\w(?=[^\\]|\\[^u]|\\u....)|[c-fC-F]\w\w)))"
)

decoder: "Callable[[Any], msgspec.json.Decoder[Any]]" = cache(msgspec.json.Decoder)


def mend(data: bytes) -> bytes:
    """Replace the escape of half an emoji, which JavaScript writes and nothing else accepts. The length stays."""
    return _ESCAPES.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], data)


def explain(error: Exception) -> str:
    """A decoding error in the user's terms. msgspec's own words hold no value from the file."""
    if isinstance(error, RecursionError):
        return TOO_DEEP
    if isinstance(error, msgspec.ValidationError):
        return f"a record has an unexpected shape ({error})"
    if "UTF-8" in str(error):
        return NOT_UTF8
    if "truncated" in str(error):
        return "it is cut off: the JSON ends before it is complete"
    return f"it is not valid JSON ({str(error).removeprefix('JSON is malformed: ').partition(' (byte')[0]})"


def decode(data: bytes | Raw, kind: type[T]) -> T:
    try:
        decoded: T = decoder(kind).decode(data)
    except DECODING_ERRORS as error:
        raise BadExport(explain(error)) from None
    return decoded


def as_array(records: Iterable[bytes | Raw]) -> bytes:
    return b"[%b]" % b",".join(records)


def in_blocks(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + RECORDS_PER_BLOCK] for start in range(0, len(items), RECORDS_PER_BLOCK))


def runs_of_lines(file: ExportFile) -> Iterator[bytes]:
    """The file in runs of whole lines, less its byte-order mark. Only a line feed ends a line."""
    with file.open() as stream:
        run = stream.read(BLOCK_BYTES + 3).removeprefix(codecs.BOM_UTF8)
        while run:
            rest = stream.readline(limits.RECORD_BYTES)
            if len(rest) == limits.RECORD_BYTES:
                raise BadExport(f"it {limits.RECORD_TOO_LARGE}")
            yield run + rest
            run = stream.read(BLOCK_BYTES)


def line_records(
    file: ExportFile, kind: type[T], *, skips_unreadable: bool = False
) -> Iterator[tuple[Sequence[int], Sequence[bytes], list[T | None]]]:
    """Blocks of a JSONL file: line numbers, lines and records. An unreadable line that is skipped reads as `null`."""
    first, comments = 1, (b"#",) if skips_unreadable else ()
    for run in runs_of_lines(file):
        # Files joined end to end have a byte-order mark at each seam.
        lines = [line.removeprefix(codecs.BOM_UTF8).strip() for line in run.split(b"\n")]
        filled = [number for number, line in enumerate(lines, first) if line and not line.startswith(comments)]
        for numbers in in_blocks(filled):
            block = [lines[number - first] for number in numbers]
            try:
                records = list(map(decoder(kind).decode, block))
            except DECODING_ERRORS:
                read = [_read_line(number, lines[number - first], kind, skips_unreadable) for number in numbers]
                block, records = [line for line, _ in read], [record for _, record in read]
            yield numbers, block, records
        first += len(lines) - 1


def _read_line(number: int, line: bytes, kind: type[T], skips_unreadable: bool) -> tuple[bytes, T | None]:
    line = mend(line.removesuffix(b",") if skips_unreadable else line)
    try:
        return line, decoder(kind).decode(line)
    except DECODING_ERRORS as error:
        # In a file of another encoding every Chinese line is unreadable; skipping those would hide the loss.
        if skips_unreadable and explain(error) != NOT_UTF8:
            return b"null", None
        raise BadExport(f"line {number}: {explain(error)}") from None
