"""Tests a plugin as users will run it: under a real daemon, in a temporary home."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from tenon_sdk.client import Client
from tenon_sdk.errors import Code, TenonError
from tenon_sdk.gen.tenon.v1 import admin_pb2 as pb
from tenon_sdk.home import current_home, operator_address, socket_dir
from tenon_sdk.jsontext import stringify
from tenon_sdk.wire.channel import Rpc

__all__ = ["CommandResult", "RunningPlugin", "start_plugin"]

LIST = Rpc("AdminService/ListPlugins", pb.ListPluginsResponse)
SET_CONFIG = Rpc("AdminService/SetPluginConfig", pb.SetPluginConfigResponse)
SET_SECRET = Rpc("AdminService/SetPluginSecret", pb.SetPluginSecretResponse)
RELOAD = Rpc("AdminService/ReloadPlugin", pb.PluginEvent)
RUN_COMMAND = Rpc("AdminService/RunPluginCommand", pb.CommandEvent)
READ_LOG = Rpc("AdminService/ReadPluginLog", pb.PluginLogLines)
STOP_SECONDS = 30


@dataclass(frozen=True)
class CommandResult:
    exit_code: int
    stdout: str
    stderr: str


class RunningPlugin(Client):
    """The operator's client of a daemon that runs one plugin. An `AsyncClient` can dial its `address`."""

    def __init__(self, home: Path, path: Path) -> None:
        self.home = home
        self.address = operator_address(home)
        super().__init__(self.address, token="")
        link = home / "plugins" / path.name
        link.symlink_to(path)
        found = self._link.connection.channel.unary(LIST, pb.ListPluginsRequest(), "").plugins
        self.name = next((plugin.name for plugin in found if plugin.path == str(link)), "")
        if not self.name:
            message = f"{path} is not a plugin: give a folder with a plugin.yaml and a valid name"
            raise TenonError(Code.INVALID_ARGUMENT, message)

    def set_config(self, key: str, value: object) -> None:
        request = pb.SetPluginConfigRequest(name=self.name, key=key, value_json=stringify(value))
        self._link.connection.channel.unary(SET_CONFIG, request, "")

    def set_secret(self, key: str, value: str) -> None:
        request = pb.SetPluginSecretRequest(name=self.name, key=key, value=value)
        self._link.connection.channel.unary(SET_SECRET, request, "")

    def reload(self) -> None:
        """Builds the plugin, and starts it in a new process."""
        list(self._link.connection.channel.server_stream(RELOAD, pb.ReloadPluginRequest(name=self.name), ""))

    def run_command(self, command: str, *args: str) -> CommandResult:
        request = pb.RunPluginCommandRequest(
            plugin=self.name, command=command, args=args, working_directory=str(Path.cwd())
        )
        events = list(self._link.connection.channel.server_stream(RUN_COMMAND, request, ""))
        return CommandResult(
            events[-1].exit_code,
            b"".join(event.output.stdout for event in events).decode(errors="replace"),
            b"".join(event.output.stderr for event in events).decode(errors="replace"),
        )

    def logs(self) -> list[str]:
        """The last lines that the plugin printed or logged."""
        request = pb.ReadPluginLogRequest(name=self.name)
        chunks = self._link.connection.channel.server_stream(READ_LOG, request, "")
        return [line for chunk in chunks for line in chunk.lines]


@contextmanager
def start_plugin(
    path: str | os.PathLike[str],
    *,
    config: Mapping[str, object] | None = None,
    secrets: Mapping[str, str] | None = None,
    plugin_dirs: Sequence[str | os.PathLike[str]] = (),
) -> Iterator[RunningPlugin]:
    """Starts a daemon, adds the plugin's folder by link, and removes both when the block ends.

    The plugin has `config` and `secrets` from its first activation. `plugin_dirs` hold the plugins that it
    needs. The daemon is the `tenon` in TENON_BIN, else the one on the PATH.
    """
    with ExitStack() as stack:
        home = Path(stack.enter_context(TemporaryDirectory(prefix="tenon-")))
        stack.callback(shutil.rmtree, socket_dir(home), ignore_errors=True)
        stack.enter_context(_daemon(home, [f"--plugins={os.fspath(each)}" for each in plugin_dirs]))
        plugin = stack.enter_context(RunningPlugin(home, Path(path).resolve()))
        for key, value in (config or {}).items():
            plugin.set_config(key, value)
        for key, secret in (secrets or {}).items():
            plugin.set_secret(key, secret)
        plugin.reload()
        yield plugin


@contextmanager
def _daemon(home: Path, args: list[str]) -> Iterator[None]:
    program = shutil.which(os.environ.get("TENON_BIN") or "tenon")
    if not program:
        message = "Cannot find the tenon command. Put it on the PATH, or its path in TENON_BIN"
        raise TenonError(Code.FAILED_PRECONDITION, message)
    # Nothing may lead the daemon to the user's own database or broker.
    own = ("TENON_ADDRESS", "TENON_TOKEN", "TENON_DATABASE")
    env = {name: value for name, value in os.environ.items() if name not in own} | {"TENON_HOME": str(home)}
    # The user's cache saves preparing Python on every run.
    env["TENON_CACHE"] = env.get("TENON_CACHE") or str(current_home() / "cache")
    with subprocess.Popen(
        [program, "serve", *args], env=env, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, encoding="utf-8"
    ) as daemon:
        log = iter(daemon.stderr or ())
        drain = Thread(target=list, args=[log], daemon=True)
        try:
            _wait_until_ready(log)
            # A daemon whose log nobody reads would block.
            drain.start()
            yield
        finally:
            daemon.terminate()
            try:
                daemon.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                daemon.kill()
            if drain.is_alive():
                drain.join()


def _wait_until_ready(log: Iterator[str]) -> None:
    seen = []
    for line in log:
        if line.startswith("{") and json.loads(line).get("msg") == "ready":
            return
        seen.append(line)
    raise TenonError(Code.UNAVAILABLE, f"The daemon did not start:\n{''.join(seen)}")
