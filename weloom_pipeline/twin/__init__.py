"""A simulated person: context, tools and replies."""
