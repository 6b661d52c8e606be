"""Runs a tool that was written for Chaos Cypher: one class in one file."""
