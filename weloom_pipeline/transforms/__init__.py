"""Frame in, frame out: merging, cleaning, turns, terms and style."""
