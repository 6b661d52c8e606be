"""A tool that does nothing but compute, and so holds the GIL."""

from tenon_sdk import Plugin

plugin = Plugin("primes", version="1.0.0")


@plugin.tool
def count(below: int) -> dict[str, int]:
    primes = sum(all(n % d for d in range(2, int(n**0.5) + 1)) for n in range(2, below))
    return {"primes": primes}
