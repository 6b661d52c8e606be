"""Runs a Python plugin for the broker: `python -m tenon_sdk.host ENTRY`. Nothing here is public."""
