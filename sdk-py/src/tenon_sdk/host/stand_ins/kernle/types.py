"""Stands in for `kernle.types`."""

from .protocols import *  # noqa: F403
