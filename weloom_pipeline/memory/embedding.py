"""Embed memories and queries, where an embedding model is set. No write and no recall depends on it."""

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.memory import ledger, vectors
from weloom_pipeline.memory.model import Space
from weloom_pipeline.search.embedder import embed
from weloom_pipeline.settings import Settings

_BATCH = 64


def embed_query(settings: Settings, query: str) -> vectors.Vector | None:
    """None where there is no model or it fails: the hashed vectors serve then."""
    try:
        return embed(settings, [query], as_query=True)[0] if settings.embedding.model else None
    except WeLoomError:
        return None


def embed_missing(space: Space, batches: int = 10**9) -> int:
    """Newest first, so that a new memory does not wait behind an old backlog."""
    model, done, before = vectors.model_name(space.settings), 0, 2**62
    clauses = """memory_id < ? and +status != 'folded'
        and not exists (select 1 from memory_vectors v where v.memory_id = m.memory_id and model = ?)
        order by memory_id desc limit ?"""
    for _ in range(batches if model else 0):
        if not (missing := ledger.select(space, clauses, before, model, _BATCH)):
            break
        embedded = embed(space.settings, [memory.text for memory in missing])
        with space.writing():
            for memory, vector in zip(missing, embedded, strict=True):
                if ledger.select(space, "memory_id = ?", memory.memory_id):
                    vectors.store(space, memory.memory_id, model, vector)
        done, before = done + len(missing), missing[-1].memory_id
    return done


def catch_up(space: Space) -> str | None:
    """Embed what is missing, for a caller that can do without. Returns why it failed, if it did."""
    try:
        embed_missing(space)
    except WeLoomError as error:
        return str(error)
    return None
