"""The definitions of the living memory."""

import dagster as dg

DEFINITIONS = dg.Definitions()
