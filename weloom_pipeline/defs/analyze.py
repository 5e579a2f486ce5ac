"""The definitions of the reports."""

import dagster as dg

DEFINITIONS = dg.Definitions()
