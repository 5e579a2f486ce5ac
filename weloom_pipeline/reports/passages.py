"""Cut reports into the passages that search reads."""

from weloom_pipeline.settings import Settings


def reindex_reports(settings: Settings) -> None:
    """Fill `report_chunks` again from the report files."""
