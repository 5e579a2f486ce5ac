"""Original records, kept in compressed blocks."""

from collections.abc import Container

import msgspec
import zstandard

from weloom_pipeline.store.record import Connection, value
from weloom_pipeline.vocabulary import RECORDS_PER_BLOCK

_BLANK = msgspec.Raw(b"null")


def pack(records: bytes) -> bytes:
    """A block from a JSON array."""
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(records)


def pack_all(arrays: list[bytes]) -> list[bytes]:
    """`pack` for many, without taking the GIL back between them."""
    compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
    packed = compressor.multi_compress_to_buffer(arrays) if arrays else ()  # type: ignore[arg-type]
    return [packed[at].tobytes() for at in range(len(arrays))]


def unpack(block: bytes) -> list[msgspec.Raw]:
    return msgspec.json.decode(zstandard.decompress(block), type=list[msgspec.Raw])


def keep_only(block: bytes, indexes: Container[int]) -> bytes:
    """The block with every other record blanked, so that the kept ones stay where they are."""
    return pack(msgspec.json.encode([record if at in indexes else None for at, record in enumerate(unpack(block))]))


def without(block: bytes, indexes: Container[int]) -> bytes | None:
    """The block with these records blanked, or None if that leaves none."""
    left = [None if at in indexes or record == _BLANK else record for at, record in enumerate(unpack(block))]
    return pack(msgspec.json.encode(left)) if any(record is not None for record in left) else None


def read_record(db: Connection, raw_ref: int | None) -> bytes | None:
    """On one line. None for a message that came from no export, or whose record quoted something since forgotten."""
    if raw_ref is None:
        return None
    block_id, index = divmod(raw_ref, RECORDS_PER_BLOCK)
    block = value(db, "select records from raw_blocks where block_id = ?", block_id)
    return msgspec.json.format(record, indent=-1) if block and (record := unpack(block)[index]) != _BLANK else None
