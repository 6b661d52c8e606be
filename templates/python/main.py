from tenon_sdk import Plugin

plugin = Plugin("__NAME__", version="0.1.0")


@plugin.tool(examples=[{"name": "Ada"}])
def greet(name: str) -> dict[str, str]:
    """Greet someone by name."""
    return {"greeting": f"Hello, {name}!"}


if __name__ == "__main__":
    plugin.serve()
