"""Stands in for Chaos Cypher where it is not installed, with the names that its tools import."""

from tenon_sdk.host.chaoscypher_host.context import ToolExecutionContext

__all__ = ["ToolExecutionContext"]
