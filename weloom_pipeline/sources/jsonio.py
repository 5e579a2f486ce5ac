"""Read JSON of any size in small blocks of whole records, so that memory stays flat."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import IO, Any, TypeVar

import msgspec
from msgspec import Raw

from weloom_pipeline.errors import BadExport
from weloom_pipeline.sources.files import ExportFile
from weloom_pipeline.vocabulary import RECORDS_PER_BLOCK

T = TypeVar("T")

BLOCK_BYTES = 256 * 1024
_LIST_START = re.compile(rb'"messages"\s*:\s*\[')
_BETWEEN_RECORDS = re.compile(rb"\}\s*,\s*\{")
_ESCAPES = re.compile(
    rb"\\(?:u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|(u[dD][89a-fA-F][0-9a-fA-F]{2})|\\)"
)


@cache
def _decoder(kind: Any) -> "msgspec.json.Decoder[Any]":
    return msgspec.json.Decoder(kind)


def mend(data: bytes) -> bytes:
    """Replace the escape of half an emoji, which JavaScript writes and nothing else accepts."""
    return _ESCAPES.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], data)


def decode(data: bytes | Raw, kind: type[T]) -> T:
    try:
        decoded: T = _decoder(kind).decode(data)  # type: ignore[arg-type]
    except msgspec.ValidationError as error:
        raise BadExport(f"a field has an unexpected shape: {error}") from None
    except msgspec.DecodeError as error:
        raise BadExport(f"not complete, valid JSON ({error}); it may have been cut off") from None
    except UnicodeDecodeError:
        raise BadExport("not UTF-8 text; save it again as UTF-8") from None
    except RecursionError:
        raise BadExport("nested far more deeply than any chat export") from None
    return decoded


def skip_bom(stream: IO[bytes]) -> bytes:
    """The first bytes of a stream, less a byte-order mark."""
    return stream.read(3).removeprefix(codecs.BOM_UTF8)


def blocks_of(records: Iterable[bytes | Raw]) -> Iterator[bytes]:
    """JSON arrays of at most 512 of these records."""
    remaining = iter(records)
    while block := list(islice(remaining, 512)):
        yield b"[" + b",".join(block) + b"]"


def lines_of(file: ExportFile) -> Iterator[tuple[int, bytes]]:
    """The numbered lines of a JSONL file that are not blank."""
    with file.open() as stream:
        for number, line in enumerate(stream, 1):
            if stripped := line.removeprefix(codecs.BOM_UTF8).strip():
                yield number, mend(stripped)


class Document:
    """A JSON file. One whose top level has a `messages` list is never held in memory whole."""

    def __init__(self, file: ExportFile) -> None:
        self.file = file
        self.top: dict[str, Raw] | list[Raw] = {}
        """The top level, in which `messages` is cut down to its last few records."""
        self._spans: list[tuple[int, int, bool]] = []
        with file.open() as stream:
            self._scan(stream)

    def field(self, name: str, kind: type[T]) -> T | None:
        raw = self.top.get(name) if isinstance(self.top, dict) else None
        return None if raw is None or raw == Raw(b"null") else decode(raw, kind)

    def has(self, *names: str) -> bool:
        return isinstance(self.top, dict) and all(name in self.top for name in names)

    def message_blocks(self) -> Iterator[bytes]:
        """The `messages` list, as JSON arrays of whole records."""
        with self.file.open() as stream:
            for start, length, needs_mending in self._spans:
                stream.seek(start)
                block = b"[%b]" % stream.read(length)
                if needs_mending:
                    yield from blocks_of(decode(mend(block), list[Raw]))
                else:
                    yield block
        yield from blocks_of(self.field("messages", list[Raw]) or [])

    def _scan(self, stream: IO[bytes]) -> None:
        head, pending = _split_at_messages(stream)
        wanted = BLOCK_BYTES
        while head and (more := stream.read(wanted)):
            pending += more
            if cut := _last_whole_record(pending):
                end, next_start, needs_mending = cut
                self._spans.append((stream.tell() - len(pending), end, needs_mending))
                pending, wanted = pending[next_start:], BLOCK_BYTES
            else:
                # One huge record, the list's end, or damage: doubling keeps the rereading linear.
                wanted = len(pending)
        rest = mend(head + pending)
        if not rest.strip():
            raise BadExport("the file is empty")
        self.top = decode(rest, dict[str, Raw] | list[Raw])  # type: ignore[arg-type]


def _parses(data: bytes) -> list[Raw] | None:
    try:
        return decode(data, list[Raw])
    except BadExport:
        return None


def _split_at_messages(stream: IO[bytes]) -> tuple[bytes, bytes]:
    """What stands up to the opening of the top-level `messages` list, and what was read beyond it."""
    data, searched, tries = skip_bom(stream), 0, 0
    while tries < 8 and (more := stream.read(max(BLOCK_BYTES, len(data)))):
        data += more
        for found in islice(_LIST_START.finditer(data, searched), 8):
            searched, tries = found.end(), tries + 1
            # Only at the top level does one closing brace end the document.
            if _parses(b"[%b]}]" % mend(data[:searched])):
                return data[:searched], data[searched:]
    return b"", data + stream.read()


def _last_whole_record(data: bytes) -> tuple[int, int, bool] | None:
    """Where a run of whole records ends and the next record starts, and whether the run needs mending.

    A `},{` inside a string or a nested list leaves what comes before it unparseable, so parsing proves a cut.
    """
    for reach in (4096, len(data)):
        candidates = list(_BETWEEN_RECORDS.finditer(data, max(0, len(data) - reach)))
        # The records' own separator is the shortest, being the least indented; try one of those first.
        shortest = min((len(found[0]) for found in candidates), default=0)
        likely = [found for found in candidates if len(found[0]) == shortest]
        for found in likely[:-17:-1]:
            block = b"[%b]" % data[: found.start() + 1]
            if records := _parses(block):
                return found.start() + 1, found.end() - 1, len(records) > RECORDS_PER_BLOCK
            if _ESCAPES.search(block) and _parses(mend(block)):
                return found.start() + 1, found.end() - 1, True
    return None
