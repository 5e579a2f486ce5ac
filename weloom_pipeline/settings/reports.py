"""Settings of `analyze`."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from weloom_pipeline.settings.group import Group


class ReportSettings(Group, frozen=True, kw_only=True):
    """Reports: how much is read, how fast, and at what cost."""

    prefix: ClassVar[str] = "WELOOM_REPORT_"

    budget_tokens: Annotated[int, Meta(ge=0, description="A run estimated above this input stops first.")] = 2_000_000
    concurrency: Annotated[int, Meta(ge=1, le=256, description="Calls in flight at once.")] = 4
    rpm_limit: Annotated[int, Meta(ge=1, description="Calls a minute.")] = 80
    request_jitter: Annotated[float, Meta(ge=0, description="The longest random wait before a call, seconds.")] = 0.3
    target_chars: Annotated[int, Meta(ge=300, description="The most characters of chat that one call reads.")] = 20_000
    group_episodes: Annotated[
        Literal["mine", "all"],
        Meta(description="Which episodes of a group the model reads: those you speak in, or all."),
    ] = "mine"
