"""Settings of the living memory and its server."""

from typing import Annotated, ClassVar

from msgspec import Meta

from weloom_pipeline.settings.group import Group


class MemorySettings(Group, frozen=True, kw_only=True):
    """The living memory."""

    prefix: ClassVar[str] = "WELOOM_MEMORY_"

    persona: Annotated[str, Meta(description="The persona that imports and memories belong to.")] = "default"
    project: Annotated[str, Meta(description="The project that imports and memories belong to.")] = "default"
    use_model: Annotated[bool, Meta(description="Extract with the model, if one is configured.")] = True
    dream_with_model: Annotated[bool, Meta(description="Let the model write the summaries of a dream.")] = False
    expire_days: Annotated[int, Meta(ge=1, description="Past plans and doubtful events expire after this.")] = 30
    gist_days: Annotated[int, Meta(ge=1, description="Episodes older than this are shown as a gist.")] = 180


class ServerSettings(Group, frozen=True, kw_only=True):
    """`weloom serve`."""

    prefix: ClassVar[str] = "WELOOM_SERVER_"

    host: Annotated[str, Meta(description="The address to listen on. Beyond loopback needs a token.")] = "127.0.0.1"
    port: Annotated[int, Meta(ge=1, le=65535, description="The port to listen on.")] = 8765
    token: Annotated[str, Meta(description="When set, every request must carry it as a Bearer token.")] = ""
    allowed_hosts: Annotated[str, Meta(description="Other names of this machine, comma-separated.")] = ""
