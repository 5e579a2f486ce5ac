"""The invented sample behind `weloom demo`."""
