"""`python -m weloom_pipeline` is the `weloom` command."""

from weloom_pipeline.cli.app import main

main()
