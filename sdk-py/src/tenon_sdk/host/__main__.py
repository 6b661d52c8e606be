"""Serves ENTRY, which is the path of a .py file or `module:attribute`."""

import sys
import traceback
from typing import NoReturn

from tenon_sdk import Plugin
from tenon_sdk.host.chaoscypher_host.adapter import adapt_tool
from tenon_sdk.host.kernle_host.adapter import adapt_plugin
from tenon_sdk.host.loading import explain, load, provide_stand_ins, without_host_frames
from tenon_sdk.host.shapes import ChaosCypherTool, KernlePlugin, ShapeError, recognise


def plugin_at(entry: str) -> Plugin:
    match recognise(load(entry)):
        case KernlePlugin(construct):
            return adapt_plugin(construct)
        case ChaosCypherTool(instance):
            return adapt_tool(instance)
        case plugin:
            return plugin


def main() -> NoReturn:
    if len(sys.argv) != 2:
        print("Usage: python -m tenon_sdk.host FILE.py|MODULE:ATTRIBUTE", file=sys.stderr)
        sys.exit(2)
    # The plugin may read the arguments, and this one is not its own.
    entry = sys.argv.pop()
    provide_stand_ins()
    try:
        plugin = plugin_at(entry)
    except ShapeError as error:
        sys.exit(f"Cannot load {entry}: {error}")
    except Exception as error:
        traceback.print_exception(without_host_frames(error))
        sys.exit(f"Cannot load {entry}: {explain(error)}")
    plugin.serve()


if __name__ == "__main__":
    main()
