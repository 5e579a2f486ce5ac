"""The requests and answers of an embeddings endpoint."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from weloom_pipeline.llm.calls import Usage
from weloom_pipeline.llm.outcomes import Passing
from weloom_pipeline.llm.providers import Endpoint
from weloom_pipeline.settings.embedding import EmbeddingSettings

# Inside OpenAI's limits (8192 tokens an input, 300,000 a call) even at two tokens a character.
_LONGEST_INPUT, _BATCH_CHARACTERS, _BATCH_INPUTS = 4000, 100_000, 256


class _Row(Struct):
    embedding: list[float]
    index: int = 0


class _Rows(Struct):
    data: list[_Row]
    usage: dict[str, Any] | None = None


def batches(texts: Sequence[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        text = text.strip()[:_LONGEST_INPUT] or "-"
        if len(batch) == _BATCH_INPUTS or size + len(text) > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
        batch.append(text)
        size += len(text)
    if batch:
        yield batch


def embedding_body(embedding: EmbeddingSettings, texts: list[str]) -> dict[str, Any]:
    body = {"model": embedding.model, "input": texts}
    return body | {"dimensions": embedding.dimensions} if embedding.dimensions else body


def read_vectors(endpoint: Endpoint, content: bytes, count: int) -> tuple[NDArray[np.float32], Usage]:
    try:
        rows = msgspec.json.decode(content, type=_Rows)
        vectors = np.array([row.embedding for row in sorted(rows.data, key=lambda row: row.index)], np.float32)
        usage = Usage(1, int((rows.usage or {}).get("prompt_tokens") or 0))
    except (msgspec.DecodeError, ValueError, TypeError):
        vectors = np.zeros(0, np.float32)
    if len(vectors) != count or not vectors.size:
        raise Passing(f"{endpoint.host} did not send one vector a text. Check {endpoint.url_setting}.")
    return vectors, usage
