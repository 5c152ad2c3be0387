"""Tools for working on jargo. They are not part of the package."""
