"""Plan, write, verify and merge the cited reports."""
