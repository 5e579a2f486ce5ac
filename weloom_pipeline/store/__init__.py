"""The SQLite record, the DuckDB staging file, migrations and backups."""
