"""Fold, mask and split text: the same code for indexing and for queries."""
