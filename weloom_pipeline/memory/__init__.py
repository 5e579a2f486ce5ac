"""What is known, kept current: extract, decide, correct, consolidate and resume."""
