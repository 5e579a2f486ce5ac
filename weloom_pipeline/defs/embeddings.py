"""The definitions of semantic search."""

import dagster as dg

DEFINITIONS = dg.Definitions()
