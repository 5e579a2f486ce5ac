"""Original records, kept in compressed blocks."""

from collections.abc import Container

import msgspec
import zstandard

from weloom_pipeline.store.record import Connection, value
from weloom_pipeline.vocabulary import RECORDS_PER_BLOCK


def pack(records: bytes) -> bytes:
    """A block from a JSON array."""
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(records)


def unpack(block: bytes) -> list[msgspec.Raw]:
    return msgspec.json.decode(zstandard.decompress(block), type=list[msgspec.Raw])


def keep_only(block: bytes, indexes: Container[int]) -> bytes:
    """The block with every other record blanked, so that the kept ones stay where they are."""
    return pack(msgspec.json.encode([record if at in indexes else None for at, record in enumerate(unpack(block))]))


def read_record(db: Connection, raw_ref: int) -> bytes:
    block_id, index = divmod(raw_ref, RECORDS_PER_BLOCK)
    return bytes(unpack(value(db, "select records from raw_blocks where block_id = ?", block_id))[index])
