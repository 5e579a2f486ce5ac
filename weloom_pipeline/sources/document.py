"""What a reader is given: a file, and as much of its opening as tells its format."""

import codecs
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

from msgspec import Raw

from weloom_pipeline.errors import BadExport
from weloom_pipeline.sources import jsonio, limits
from weloom_pipeline.sources.cursor import Cursor, cursor_on
from weloom_pipeline.sources.files import ExportFile
from weloom_pipeline.sources.jsonio import DECODING_ERRORS, NOT_UTF8, decode, decoder
from weloom_pipeline.vocabulary import RECORDS_PER_BLOCK

T = TypeVar("T")

_OPENING_BYTES = 128 * 1024
_MOST_FIELDS = 1000


class Document:
    """`has` and `field` look at the file's first object: its top level, first list item or first line."""

    def __init__(self, file: ExportFile) -> None:
        self.file = file
        with file.open() as stream:
            self.opening = stream.read(_OPENING_BYTES).removeprefix(codecs.BOM_UTF8)
        self.is_partial = False
        """Whether fields may follow `messages` that have not been read."""

    def has(self, *names: str) -> bool:
        return all(name in self._fields for name in names)

    def field(self, name: str, kind: type[T]) -> T | None:
        raw = self._fields.get(name, b"null")
        return None if raw == b"null" else decode(raw, kind)

    def raw(self, name: str) -> bytes:
        """A field as JSON. Of `messages` and `chats` it may be only the opening mark."""
        return self._fields.get(name, b"")

    def look_further(self) -> bool:
        """Take in the fields after `messages` too, at the cost of a pass over the file. False if that was done."""
        if not (self._fields and self.is_partial):
            return False
        self._fields = self._read_fields(stops_at_messages=False)
        return True

    def messages(self, kind: type[T]) -> Iterator[tuple[list[T], bytes]]:
        """The top-level `messages` list in blocks. The file's end is checked too, so a cut-off one is refused."""
        if self._small and len(listed := self._small.get("messages", b"")) > 2:
            with suppress(*DECODING_ERRORS):
                if 0 < len(records := decoder(list[kind]).decode(listed)) <= RECORDS_PER_BLOCK:  # type: ignore[valid-type]
                    yield records, listed
                    return
        with cursor_on(self.file) as cursor:
            for key in cursor.fields():
                if key == "messages":
                    yield from cursor.blocks(kind)
                elif key != "avatars" and self.has(key):
                    cursor.value()
                else:
                    cursor.skip()
            cursor.finish()

    def items(self, kind: type[T]) -> Iterator[T]:
        """The items of a top-level list; or the top-level objects, where they were saved alone or one a line."""
        with cursor_on(self.file) as cursor:
            if cursor.peek() == b"[":
                for records, _ in cursor.blocks(kind):
                    yield from records
            while cursor.peek() == b"{":
                yield cursor.read(kind)
            cursor.finish()

    @cached_property
    def _small(self) -> dict[str, bytes] | None:
        """A sound object that fits one block is taken apart in one call. People bring thousands of those."""
        if self.file.size < min(_OPENING_BYTES, jsonio.BLOCK_BYTES):
            with suppress(*DECODING_ERRORS):
                return {key: bytes(raw) for key, raw in decoder(dict[str, Raw]).decode(self.opening).items()}
        return None

    @cached_property
    def _fields(self) -> dict[str, bytes]:
        if self._small and self._small.get("messages", b"").startswith(b"[") and "chats" not in self._small:
            return self._small
        if self.opening.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in self.opening[:4]:
            raise BadExport(NOT_UTF8)
        return self._read_fields(stops_at_messages=True)

    def _read_fields(self, *, stops_at_messages: bool) -> dict[str, bytes]:
        self.is_partial = False
        with cursor_on(self.file) as cursor:
            cursor.skip_comments()
            if cursor.peek() == b"[":
                next(cursor.items(), None)
            return self._take_fields(cursor, stops_at_messages) if cursor.peek() == b"{" else {}

    def _take_fields(self, cursor: Cursor, stops_at_messages: bool) -> dict[str, bytes]:
        fields: dict[str, bytes] = {}
        size = 0
        for count, key in enumerate(cursor.fields()):
            if (key, cursor.peek()) in (("chats", b"{"), ("left_chats", b"{")):
                return fields | {"chats": b"{"}
            if (key, cursor.peek()) == ("messages", b"["):
                fields[key] = b"["
                if stops_at_messages:
                    self.is_partial = True
                    break
                cursor.skip()
            elif key in ("avatars", "messages"):
                cursor.skip()
            else:
                fields[key] = cursor.value()
                size += len(fields[key])
            if count > _MOST_FIELDS or size > limits.RECORD_BYTES:
                break
        return fields
