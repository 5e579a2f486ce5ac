"""The archive's own settings, and the places that follow from them."""

import re
from pathlib import Path
from typing import Annotated, ClassVar, Literal
from zoneinfo import ZoneInfo

from msgspec import Meta

from weloom_pipeline.settings.chat import ChatSettings
from weloom_pipeline.settings.embedding import EmbeddingSettings
from weloom_pipeline.settings.group import Group
from weloom_pipeline.settings.memory import MemorySettings, ServerSettings
from weloom_pipeline.settings.model import ModelSettings
from weloom_pipeline.settings.reports import ReportSettings


class Settings(Group, frozen=True, kw_only=True):
    """The archive. Relative paths start at the folder that holds `.env`."""

    prefix: ClassVar[str] = "WELOOM_"

    root: Path
    ai: ModelSettings
    embedding: EmbeddingSettings
    report: ReportSettings
    chat: ChatSettings
    memory: MemorySettings
    server: ServerSettings

    owner_name: Annotated[str, Meta(description="Your names in exports that do not mark you, comma-separated.")] = ""
    data_dir: Annotated[Path, Meta(description="Where exports are dropped.")] = Path("data")
    db_path: Annotated[Path, Meta(description="The record.")] = Path("storage/weloom.sqlite")
    profile_path: Annotated[Path, Meta(description="The style profile.")] = Path("storage/profile.json")
    reports_dir: Annotated[Path, Meta(description="Reports and the model cache.")] = Path("storage/reports")
    prompts_dir: Annotated[Path, Meta(description="A file here replaces the prompt of its name.")] = Path("prompts")
    timezone: Annotated[str, Meta(description="Such as Asia/Shanghai; empty means this computer's.")] = ""
    whatsapp_date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, Meta(description="For WhatsApp files whose dates could be either.")
    ] = None
    ui_port: Annotated[int, Meta(ge=1, le=65535, description="The port of Dagster's UI.")] = 3000

    @property
    def storage_dir(self) -> Path:
        return self.db_path.parent

    @property
    def staging_path(self) -> Path:
        return self.storage_dir / "staging.duckdb"

    @property
    def cache_dir(self) -> Path:
        return self.reports_dir / ".api_cache"

    @property
    def dagster_dir(self) -> Path:
        return self.storage_dir / "dagster"

    @property
    def owner_names(self) -> list[str]:
        return [name.strip() for name in re.split("[,，、;；]", self.owner_name) if name.strip()]

    @property
    def zone(self) -> ZoneInfo:
        if self.timezone:
            return ZoneInfo(self.timezone)
        from tzlocal import get_localzone

        return get_localzone()
