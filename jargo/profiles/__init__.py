"""What each service and model takes, as data. The only package that names models."""

from jargo.profiles.base import MediaRule, Profile, Service, Spelling

__all__ = ["MediaRule", "Profile", "Service", "Spelling"]
