"""The one model client: HTTP, retry, rate limit, cache and usage."""
