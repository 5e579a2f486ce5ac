"""Semantic search: keep one vector a scene up to date, and find the scenes nearest a question with sqlite-vec."""

import hashlib
import json
from itertools import pairwise

import numpy as np

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.progress import Progress, silent
from weloom_pipeline.search.embedder import embed, model_stamp
from weloom_pipeline.search.gathering import Floats
from weloom_pipeline.search.shelves import Limits, Shelf, read_texts
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.record import Connection, get_meta, rows, set_meta, transaction, value
from weloom_pipeline.store.segments import load_index

_SCENES_A_SAVE = 128
_MOST_CHARACTERS = 2000
_NEAREST = 60
_LAST_SEGMENT = "select coalesce(max(segment_id), 0) from segments"


def vectors_are_pending(db: Connection, settings: Settings) -> bool:
    """Whether a build has scenes to embed."""
    stamp = model_stamp(settings)
    done = get_meta(db, "embedding_model"), get_meta(db, "embedded_segment")
    return bool(stamp) and done != (stamp, value(db, _LAST_SEGMENT))


def update_vectors(db: Connection, settings: Settings, progress: Progress = silent) -> dict[str, int]:
    """Embed the scenes that are new or changed, saving as it goes. The caller holds `run_lock`."""
    if not (stamp := model_stamp(settings)):
        return {"scenes embedded": 0}
    # Tried before anything is deleted, so that a mistyped setting costs no vectors.
    size = embed(settings, ["weloom"]).nbytes if vectors_are_pending(db, settings) else None
    stored_size = value(db, "select length(vector) from scene_vectors limit 1")
    if get_meta(db, "embedding_model") != stamp or (size and stored_size not in (None, size)):
        with transaction(db):
            db.execute("delete from scene_vectors")
            set_meta(db, "embedding_model", stamp)
            set_meta(db, "embedded_segment", 0)
    shelf, done = Shelf(load_index(db)), get_meta(db, "embedded_segment")
    firsts = shelf.scene_edges[:-1]
    is_live = shelf.index.is_live[firsts]
    new_from = min(
        (span.start for number, span in shelf.index.segments.items() if number > done), default=len(shelf.index)
    )
    scenes, embedded = np.flatnonzero(is_live & (firsts >= new_from)), 0
    for start in range(0, len(scenes), _SCENES_A_SAVE):
        progress("Embedding", start, len(scenes))
        embedded += _embed_changed(db, settings, shelf, scenes[start : start + _SCENES_A_SAVE], size)
    progress("Embedding", len(scenes), len(scenes))
    with transaction(db):
        live_ids = json.dumps(shelf.index["message_id"][firsts[is_live]].tolist())
        db.execute("delete from scene_vectors where message_id not in (select value from json_each(?))", (live_ids,))
        set_meta(db, "embedded_segment", value(db, _LAST_SEGMENT))
    return {"scenes embedded": embedded, "vectors": value(db, "select count(*) from scene_vectors")}


def _embed_changed(db: Connection, settings: Settings, shelf: Shelf, scenes: np.ndarray, size: int | None) -> int:
    ids = shelf.index["message_id"]
    lines = read_texts(db, ids[shelf.positions_of(scenes)])
    ends = (shelf.scene_edges[scenes + 1] - shelf.scene_edges[scenes]).cumsum().tolist()
    first_ids = ids[shelf.scene_edges[scenes]].tolist()
    statement = "select message_id, digest from scene_vectors where message_id in (select value from json_each(?))"
    stored, changed = dict(rows(db, statement, json.dumps(first_ids))), []
    for first_id, (start, end) in zip(first_ids, pairwise([0, *ends]), strict=True):
        text = "\n".join(filter(None, lines[start:end]))[:_MOST_CHARACTERS]
        digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=12).digest()
        if text and stored.get(first_id) != digest:
            changed.append((first_id, digest, text))
    vectors = embed(settings, [text for _, _, text in changed])
    if changed and vectors[0].nbytes != size:
        raise WeLoomError("The embedding model changed its vectors' length. Run `weloom build` again.")
    with transaction(db):
        db.executemany(
            "insert or replace into scene_vectors values (?, ?, ?)",
            (
                (first_id, digest, vector.tobytes())
                for (first_id, digest, _), vector in zip(changed, vectors, strict=True)
            ),
        )
    return len(changed)


def scene_similarity(db: Connection, settings: Settings, shelf: Shelf, question: str, limits: Limits) -> Floats:
    """For each scene: 1 for the nearest within the limits, falling to 0 a few dozen places down."""
    import sqlite_vec

    if get_meta(db, "embedding_model") != model_stamp(settings):
        raise WeLoomError("The archive has no vectors from this embedding model yet. Run `weloom build`.")
    wanted = embed(settings, [question[:_MOST_CHARACTERS]], as_query=True).tobytes()
    if value(db, "select length(vector) from scene_vectors limit 1") not in (None, len(wanted)):
        raise WeLoomError("The embedding model changed its vectors' length. Run `weloom index`.")
    if not value(db, "select 1 from pragma_function_list where name = 'vec_distance_cosine'"):
        db.enable_load_extension(True)
        db.load_extension(sqlite_vec.loadable_path())
        db.enable_load_extension(False)

    def open_scenes() -> tuple[np.ndarray, np.ndarray]:
        # A scene that runs past `until` has later words in its vector.
        is_whole = shelf.allowed(Limits(until=limits.until))[shelf.scene_edges[1:] - 1]
        scenes = np.flatnonzero(shelf.open_scenes(limits) & is_whole)
        first_ids = shelf.index["message_id"][shelf.scene_edges[scenes]]
        order = first_ids.argsort()
        return first_ids[order], scenes[order]

    first_ids, scenes = shelf.kept(("embedded", limits), open_scenes)
    chosen = "" if limits == Limits() else "where message_id in (select value from json_each(?2))"
    statement = f"""select message_id, coalesce(vec_distance_cosine(vector, ?1), 1) from scene_vectors {chosen}
        order by 2 limit {_NEAREST}"""
    nearest = rows(db, statement, wanted, *([json.dumps(first_ids.tolist())] if chosen else []))
    similarity = np.zeros(len(shelf.episode_of), np.float32)
    if nearest and len(first_ids):
        ids, distances = (np.array(column) for column in zip(*nearest, strict=True))
        at = first_ids.searchsorted(ids).clip(max=len(first_ids) - 1)
        farthest = distances[-1] if len(nearest) == _NEAREST else max(distances[-1], 1)
        is_current = first_ids[at] == ids
        similarity[scenes[at[is_current]]] = ((farthest - distances) / max(farthest - distances[0], 1e-6))[is_current]
    return similarity
