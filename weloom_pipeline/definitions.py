"""What Dagster's UI and daemon load."""

from weloom_pipeline.defs.assembly import assemble
from weloom_pipeline.settings import load_settings

defs = assemble(load_settings)
