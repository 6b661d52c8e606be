"""Runs a plugin that was written for Kernle: one class with a lifecycle."""
