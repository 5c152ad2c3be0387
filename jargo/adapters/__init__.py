"""The `Adapter` base class, the registry of targets, and a folder for each wire format."""
