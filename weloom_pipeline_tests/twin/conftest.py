from weloom_pipeline_tests.support.twins import family, family_archive  # noqa: F401
