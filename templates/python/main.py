from tenon_sdk import Context, Plugin

plugin = Plugin("__NAME__", version="0.1.0")


@plugin.tool
def greet(name: str, context: Context) -> dict[str, str]:
    """Greet someone, and remember doing so."""
    context.note(f"Greeted {name}")
    return {"greeting": f"Hello, {name}!"}


if __name__ == "__main__":
    plugin.serve()
