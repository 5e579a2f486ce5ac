"""Turn texts into vectors, through the configured endpoint or a model on this machine."""

import os
from collections.abc import Sequence
from functools import lru_cache
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.settings import Settings
from weloom_pipeline.text.secrets import mask

_one_at_a_time = Lock()


def model_stamp(settings: Settings) -> str:
    """Vectors can be compared only if this was the same when each was made. Empty while no model is named."""
    chosen = settings.embedding
    return f"{chosen.model}|{chosen.base_url.rstrip('/')}|{chosen.dimensions or ''}" if chosen.model else ""


def embed(settings: Settings, texts: Sequence[str], *, as_query: bool = False) -> NDArray[np.float32]:
    """One row of unit length a text. A query is masked here; other texts must be cleaned already."""
    chosen = settings.embedding
    if not chosen.model:
        raise WeLoomError("No embedding model is named. Set EMBEDDING_MODEL in .env.")
    texts = [mask(text) for text in texts] if as_query else list(texts)
    if not texts:
        return np.zeros((0, 0), np.float32)
    if chosen.base_url:
        from weloom_pipeline.llm.client import ModelClient

        with ModelClient(settings) as client:
            vectors = client.embed(texts)
    else:
        folder = settings.root / chosen.model
        with _one_at_a_time:
            model = _local_model(str(folder) if folder.is_dir() else chosen.model)
            encode = model.encode_query if as_query else model.encode_document
            vectors = encode(texts, show_progress_bar=False)[:, : chosen.dimensions]
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return (vectors / np.where(lengths > 0, lengths, 1)).astype(np.float32)


@lru_cache(maxsize=1)
def _local_model(name: str) -> Any:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar
    except ImportError:
        raise WeLoomError(
            "EMBEDDING_MODEL without EMBEDDING_BASE_URL runs the model here, which needs an extra. "
            "Run `uv sync --extra local-embeddings`, or install weloom[local-embeddings]."
        ) from None
    disable_progress_bar()
    try:
        try:
            # Once it is on disk, loading it asks nothing of the network.
            return SentenceTransformer(name, local_files_only=True)
        except OSError:
            return SentenceTransformer(name)
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise WeLoomError(f"The model {name} could not be loaded: {cause} Check EMBEDDING_MODEL.") from None
