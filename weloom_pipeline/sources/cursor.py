"""Walk JSON of any size in one pass, holding only a block of it. msgspec does all the parsing."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NoReturn, TypeVar

import msgspec
from msgspec import Raw

from weloom_pipeline.errors import BadExport
from weloom_pipeline.sources import jsonio, limits
from weloom_pipeline.sources.files import ExportFile
from weloom_pipeline.sources.jsonio import DECODING_ERRORS, as_array, decode, decoder, explain, in_blocks, mend
from weloom_pipeline.vocabulary import RECORDS_PER_BLOCK

T = TypeVar("T")

_SPACE = re.compile(rb"[ \t\r\n]*")
_BETWEEN_RECORDS = re.compile(rb'\}\s{0,200},\s{0,200}\{\s{0,200}"[^"]{0,40}"')
_ERROR_OFFSET = re.compile(r"\(byte (\d+)\)")
_CUT_OFF = msgspec.DecodeError("truncated")
# An error this near the buffer's end may only mean that a number or an escape goes on beyond it.
_LONGEST_TOKEN_TAIL = 16


class Cursor:
    """A place in a JSON file. Each method consumes the value that stands there."""

    def __init__(self, file: ExportFile, stream: IO[bytes]) -> None:
        self._file, self._stream = file, stream
        self._data = stream.read(3)
        self._at = 3 if self._data == codecs.BOM_UTF8 else 0
        self._dropped = 0
        self._is_spent = False

    def peek(self) -> bytes:
        """The next byte that is not white space; empty at the end of the file."""
        while True:
            self._at = _SPACE.match(self._data, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._data) or self._is_spent:
                return self._data[self._at : self._at + 1]
            self._fill(1)

    def skip_comments(self) -> None:
        while self.peek() == b"#":
            self._fill(jsonio.BLOCK_BYTES)
            self._at = self._data.find(b"\n", self._at) + 1 or len(self._data)

    def value(self) -> bytes:
        end = self._value_end()
        found, self._at = self._data[self._at : end], end
        return found.rstrip()

    def read(self, kind: type[T]) -> T:
        return decode(self.value(), kind)

    def fields(self) -> Iterator[str]:
        """The keys of an object. The caller consumes each key's value."""
        for _ in self._entries(b"{", b"}"):
            if self.peek() != b'"':
                self._unexpected()
            key = self.read(str)
            self._expect(b":")
            yield key

    def items(self) -> Iterator[None]:
        """Once for each item of a list, which the caller consumes."""
        return self._entries(b"[", b"]")

    def skip(self) -> None:
        """Pass a value. Only its single entries need to fit in memory."""
        if self.peek() == b"[":
            for _ in self.blocks(Raw):
                pass
        elif self.peek() == b"{":
            for _ in self.fields():
                self.value()
        else:
            self.value()

    def finish(self) -> None:
        if self.peek():
            self._fail("more follows the end of the JSON; keep each export in a file of its own", self._at)

    def blocks(self, kind: Any) -> Iterator[tuple[list[Any], bytes]]:
        """A list in runs of whole items: each run decoded as `kind`, and as the JSON array that it came from."""
        listed, separator = list[kind], b""
        for _ in self.items():
            if self.peek() == b"]":
                self._unexpected()
            self._fill(jsonio.BLOCK_BYTES)
            if len(self._data) - self._at >= jsonio.BLOCK_BYTES:
                separator = separator or self._separator()
            records, block = self._guessed_run(separator, listed) or self._measured_run(listed)
            if len(records) <= RECORDS_PER_BLOCK:
                yield records, block
            else:
                for some, originals in zip(in_blocks(records), in_blocks(decode(block, list[Raw])), strict=True):
                    yield list(some), as_array(originals)

    def _separator(self) -> bytes:
        """What stands between this item and the next, up to its first key."""
        end = self._value_end()
        found = _BETWEEN_RECORDS.match(self._data, max(0, self._data.rfind(b"}", self._at, end)))
        return found[0] if found else b""

    def _guessed_run(self, separator: bytes, listed: Any) -> tuple[list[Any], bytes] | None:
        """The items up to the last separator in view. One inside a string or an inner list fails to parse."""
        end = self._data.rfind(separator, self._at, self._at + jsonio.BLOCK_BYTES) + 1 if separator else 0
        if not end:
            return None
        block = b"".join((b"[", memoryview(self._data)[self._at : end], b"]"))
        try:
            records = decoder(listed).decode(block)
        except DECODING_ERRORS:
            return None
        self._at = end
        return records, block

    def _measured_run(self, listed: Any) -> tuple[list[Any], bytes]:
        """The rest of the list if it ends in view, or else a block's worth of items taken one by one."""
        start = self._dropped + self._at
        window = b"[" + self._data[self._at : self._at + jsonio.BLOCK_BYTES]
        try:
            block = window[: _end_of_first_value(window)].rstrip()
            self._at += len(block) - 2
        except DECODING_ERRORS:
            items = [self.value()]
            while self._dropped + self._at - start < jsonio.BLOCK_BYTES and self._take(b","):
                items.append(self.value())
            block = as_array(items)
        try:
            return decoder(listed).decode(block), block
        except DECODING_ERRORS as error:
            self._fail(explain(error), start - self._dropped, "in the list from line")

    def _value_end(self) -> int:
        self.peek()
        while True:
            ahead = len(self._data) - self._at
            try:
                end = _end_of_first_value(memoryview(self._data)[self._at :])
                if end < ahead or self._is_spent:
                    return self._at + end
            except RecursionError as error:
                self._fail(explain(error), self._at)
            except msgspec.DecodeError as error:
                offset = int(found[1]) if (found := _ERROR_OFFSET.search(str(error))) else ahead
                if (self._is_spent and ahead < limits.RECORD_BYTES) or offset < ahead - _LONGEST_TOKEN_TAIL:
                    rest = self._data[self._at :]
                    if (mended := mend(rest)) == rest:
                        self._fail(explain(error), self._at + offset)
                    self._data = self._data[: self._at] + mended
                    continue
            if ahead >= limits.RECORD_BYTES:
                self._fail(f"it {limits.RECORD_TOO_LARGE}", self._at)
            # Doubling keeps the rereading of one long value linear.
            self._fill(min(2 * ahead + 1, limits.RECORD_BYTES))

    def _entries(self, opener: bytes, closer: bytes) -> Iterator[None]:
        self._expect(opener)
        if not self._take(closer):
            yield
            while self._take(b","):
                yield
            self._expect(closer)

    def _fill(self, wanted: int) -> None:
        missing = wanted - (len(self._data) - self._at)
        if missing > 0 and not self._is_spent:
            asked = max(missing, jsonio.BLOCK_BYTES)
            more = self._stream.read(asked)
            self._is_spent = len(more) < asked
            self._dropped += self._at
            self._data, self._at = self._data[self._at :] + more, 0

    def _take(self, mark: bytes) -> bool:
        is_there = self.peek() == mark
        self._at += is_there
        return is_there

    def _expect(self, mark: bytes) -> None:
        if not self._take(mark):
            self._unexpected()

    def _unexpected(self) -> NoReturn:
        self._fail(explain(msgspec.DecodeError("invalid character") if self.peek() else _CUT_OFF), self._at)

    def _fail(self, reason: str, at: int, place: str = "line") -> NoReturn:
        """Lines are counted only now, so that good files do not pay for it."""
        line, left = 1, self._dropped + at
        with self._file.open() as stream:
            while left > 0 and (data := stream.read(min(left, limits.MB))):
                line, left = line + data.count(b"\n"), left - len(data)
        raise BadExport(f"{place} {line}: {reason}") from None


@contextmanager
def cursor_on(file: ExportFile) -> Iterator[Cursor]:
    with file.open() as stream:
        yield Cursor(file, stream)


def _end_of_first_value(data: bytes | memoryview) -> int:
    """msgspec tells where a value ends only by complaining of what follows it."""
    try:
        decoder(Raw).decode(data)
    except msgspec.DecodeError as error:
        if "trailing characters" in str(error) and (found := _ERROR_OFFSET.search(str(error))):
            return int(found[1]) - 1
        raise
    return len(data)
