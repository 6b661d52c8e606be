"""Kernle-style plugins with members that are missing or that fail."""

from types import SimpleNamespace


class Bare:
    def activate(self, context):
        pass


class Faulty:
    """Fails wherever its config says."""

    name = "faulty"
    version = "1.0.0"
    protocol_version = 0

    def activate(self, context):
        self.context = context

    def check(self, method):
        if method in self.context.get_config("fail"):
            raise RuntimeError(f"{method} is out of order")

    def register_tools(self):
        self.check("register_tools")
        return [
            SimpleNamespace(name="ping", description="", input_schema={}, handler=lambda: "pong"),
            SimpleNamespace(name="idle", description="", input_schema={}, handler=None),
        ][: 2 if "handler" in self.context.get_config("fail") else 1]

    def register_cli(self, subparsers):
        subparsers.add_parser("whoami")
        self.check("register_cli")

    def handle_cli(self, args, core):
        print(args.command, core.plugin_name)

    def health_check(self):
        self.check("health_check")
        return SimpleNamespace(healthy=True)


class Future(Bare):
    protocol_version = 2


class Stillborn:
    def activate(self, context):
        raise RuntimeError("no wallet file")
