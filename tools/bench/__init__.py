"""Times jargo beside its peers. Run `python -m tools.bench --help`."""
