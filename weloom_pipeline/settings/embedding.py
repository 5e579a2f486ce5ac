"""Settings of semantic search."""

from typing import Annotated, ClassVar

from msgspec import Meta

from weloom_pipeline.settings.group import Group


class EmbeddingSettings(Group, frozen=True, kw_only=True):
    """Semantic search, which is off until a model is named."""

    prefix: ClassVar[str] = "EMBEDDING_"

    model: Annotated[str, Meta(description="Its name at the endpoint, on Hugging Face, or its folder.")] = ""
    base_url: Annotated[str, Meta(description="An OpenAI-compatible base URL; empty runs the model here.")] = ""
    api_key: Annotated[str, Meta(description="The key for that endpoint.")] = ""
    dimensions: Annotated[int | None, Meta(description="Vector length; sent only when set.")] = None
