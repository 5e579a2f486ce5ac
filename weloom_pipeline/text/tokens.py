"""Estimate what text costs a model."""


def estimate_tokens(text: str) -> float:
    """DeepSeek's published rule: 0.3 token an ASCII character and 0.6 any other."""
    return 0.6 * len(text) - 0.3 * len(text.encode("ascii", "ignore"))
