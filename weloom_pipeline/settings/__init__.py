"""Every setting, read from `.env` and the environment. A setting's name is its group's prefix plus its field."""

from weloom_pipeline.settings.core import Settings
from weloom_pipeline.settings.loading import load_settings

__all__ = ["Settings", "load_settings"]
