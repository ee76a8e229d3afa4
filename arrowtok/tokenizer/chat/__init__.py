"""Conversations as text: a model's Jinja template, and where the assistant speaks in its result."""
