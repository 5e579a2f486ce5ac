"""One module an export format: a file goes in, rows of one schema come out."""
