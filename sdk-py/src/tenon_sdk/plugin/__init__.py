"""The plugin's side of the protocol."""
