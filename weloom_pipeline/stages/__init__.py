"""The steps of a build, each moving batches between staging, a transform and the record."""
