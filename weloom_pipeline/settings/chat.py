"""Settings of the twin."""

from typing import Annotated, ClassVar

from msgspec import Meta

from weloom_pipeline.settings.group import Group


class ChatSettings(Group, frozen=True, kw_only=True):
    """The twin."""

    prefix: ClassVar[str] = "WELOOM_CHAT_"

    max_tool_rounds: Annotated[int, Meta(ge=0, le=10, description="Rounds of tool calls before a reply.")] = 2
    budget_tokens: Annotated[int, Meta(ge=1500, description="The most that one prompt may hold.")] = 6000
    remember: Annotated[bool, Meta(description="Whether what you tell a twin becomes memories.")] = True
