"""Scores jargo and its peers on the hard cases. Run `python -m tools.scoreboard --help`."""
