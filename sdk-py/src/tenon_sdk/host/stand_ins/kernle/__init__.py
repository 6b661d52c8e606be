"""Stands in for Kernle where it is not installed, with the names that its plugins import."""
