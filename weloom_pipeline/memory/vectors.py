"""The memories' vectors, compared by sqlite-vec: always a local hashed one, and an embedding where a model is set."""

import hashlib
import json
from collections.abc import Sequence
from functools import lru_cache
from weakref import WeakSet

import numpy as np
import sqlite_vec
from numpy.typing import NDArray

from weloom_pipeline.memory.keywords import terms_of
from weloom_pipeline.memory.model import Space
from weloom_pipeline.search.embedder import model_stamp
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.record import Connection, rows
from weloom_pipeline.text.terms import POSITION_BITS, split

Vector = NDArray[np.float32]

HASHED = ""
_equipped: WeakSet[Connection] = WeakSet()


@lru_cache(maxsize=1 << 16)
def _direction(term: int) -> bytes:
    return hashlib.blake2b(term.to_bytes(8)).digest()


def hashed(text: str) -> Vector:
    """The sum of one fixed random direction a term. Word beginnings count too, so near spellings come close."""
    terms = dict.fromkeys((split([text]).prefixes >> POSITION_BITS).tolist(), 0.7) | terms_of(text)
    bits = np.unpackbits(np.frombuffer(b"".join(map(_direction, terms)), np.uint8)).reshape(len(terms), 512)
    return np.fromiter(terms.values(), np.float32) @ (bits.astype(np.float32) - 0.5)


def model_name(settings: Settings) -> str:
    """Short, since every row repeats it."""
    stamp = model_stamp(settings)
    return stamp and hashlib.sha256(stamp.encode()).hexdigest()[:8]


def _small(vector: Vector) -> bytes:
    return bytes(np.rint(vector * (127 / (np.abs(vector).max() or 1))).astype(np.int8).tobytes())


def _signs(vector: Vector) -> bytes:
    return np.packbits(vector > 0).tobytes()


def _equip(db: Connection) -> Connection:
    if db not in _equipped:
        db.enable_load_extension(True)
        db.load_extension(sqlite_vec.loadable_path())
        db.enable_load_extension(False)
        _equipped.add(db)
    return db


def store(space: Space, memory_id: int, model: str, vector: Vector) -> None:
    statement = "insert or replace into memory_vectors (memory_id, model, vector) values (?, ?, ?)"
    space.db.execute(statement, (memory_id, model, _small(vector)))
    statement = "insert or replace into memory_signs values (?, ?, ?, ?)"
    space.db.execute(statement, (space.id, model, memory_id, _signs(vector)))


def drop(db: Connection, partition_id: int, memory_id: int) -> None:
    for (model,) in rows(db, "delete from memory_vectors where memory_id = ? returning model", memory_id):
        statement = "delete from memory_signs where partition_id = ? and model = ? and memory_id = ?"
        db.execute(statement, (partition_id, model, memory_id))


def nearest(space: Space, model: str, vector: Vector, limit: int) -> list[int]:
    """A rough order, by how many signs differ."""
    statement = """select memory_id from memory_signs where partition_id = ?1 and model = ?2
        order by vec_distance_hamming(vec_bit(signs), vec_bit(?3)) limit ?4"""
    return [number for (number,) in rows(_equip(space.db), statement, space.id, model, _signs(vector), limit)]


def similarities(db: Connection, model: str, vector: Vector, memory_ids: Sequence[int]) -> dict[int, float]:
    statement = """select memory_id, coalesce(1 - vec_distance_cosine(vec_int8(vector), vec_int8(?1)), 0)
        from memory_vectors where model = ?2 and memory_id in (select value from json_each(?3))"""
    return dict(rows(_equip(db), statement, _small(vector), model, json.dumps(list(memory_ids))))
