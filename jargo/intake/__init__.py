"""Validation of messages as they enter a context."""

from jargo.intake.dicts import read_message

__all__ = ["read_message"]
