"""The `weloom` command. Modules import heavy libraries inside their commands, to keep start-up quick."""
