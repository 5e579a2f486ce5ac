"""Dagster assets, checks, resources, jobs and schedules. No other package imports Dagster."""
