"""A question goes in, ranked evidence and its trace come out."""
