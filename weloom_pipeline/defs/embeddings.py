"""The asset behind semantic search."""

import dagster as dg

from weloom_pipeline.defs.build import Place, Result, serving_store
from weloom_pipeline.defs.describing import columns, materialized, plain_failures
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.record import opened


def definitions(settings: Settings) -> dg.Definitions:
    """It joins the build only once a model is named, since even an idle step takes time."""

    @dg.asset(
        deps=[serving_store], group_name="build" if settings.embedding.model else "optional", kinds={"sqlite"},
        code_version="1",
        metadata=columns(
            message_id="integer: The scene's first message",
            digest="blob: A hash of the text that was embedded",
            vector="blob: Its embedding, in sqlite-vec's float32 form",
        ),
    )  # fmt: skip
    def vector_index(workspace: Place) -> Result:
        """One scene's vector, for semantic search. Only new and changed scenes are embedded. Needs EMBEDDING_MODEL."""
        from weloom_pipeline.search.vectors import update_vectors

        with plain_failures(), opened(workspace.settings.db_path) as db:
            try:
                return materialized(update_vectors(db, workspace.settings, workspace.progress))
            except WeLoomError as error:
                raise WeLoomError(f"The archive is built and searchable, but embedding stopped. {error}") from error

    return dg.Definitions(assets=[vector_index])
