"""The `Adapter` base class, the registry of targets, and a folder for each wire format.

`claude` and `openai` are not formats. Each holds a maker's rules that several formats share.
"""
