import os
import signal
import subprocess
import time
from datetime import date

import pytest

from tenon_sdk import Code, TenonError
from tenon_sdk.testing import start_plugin

ORDER = {"part": {"name": "leg"}, "due": date(2030, 1, 2), "price": "1.10"}


def test_plain_handlers_share_the_chosen_thread_and_find_their_context(tenon):
    seen = tenon.call("workshop.look_around")
    assert (seen["same_thread"], seen["caller"], seen["token"]) == (True, "operator", None)
    assert (seen["motto"], seen["key"]) == ("Measure twice", "brass")


def test_a_raw_tool_made_in_activate_has_its_own_namespace(tenon):
    assert tenon.call("bench.raw", {"a": 1}) == {"a": 1, "by": "operator"}


def test_hints_are_built_into_objects_and_an_optional_result_is_always_wrapped(tenon):
    assert tenon.call("workshop.order", ORDER) == {"result": {"name": "leg", "parts": []}}
    assert tenon.call("workshop.order", {**ORDER, "count": 2}) == {"result": None}


@pytest.mark.parametrize(
    ("change", "path"), [({"count": 0}, "/count"), ({"part": {"name": "glue"}}, "/part/name")]
)
def test_constraints_and_validators_name_the_field(tenon, change, path):
    with pytest.raises(TenonError) as failure:
        tenon.call("workshop.order", {**ORDER, **change})
    assert (failure.value.code, failure.value.violations[0].path) == (Code.INVALID_ARGUMENT, path)


def test_any_name_can_be_a_parameter(tenon):
    assert tenon.call("workshop.awkward_names", {"schema": "a", "context": "b"}) == {"result": ["a", "b"]}


def test_integers_of_any_size_stay_exact(tenon):
    assert tenon.call("workshop.double", {"number": 10**30 + 1}) == {"result": 2 * 10**30 + 2}


def test_a_hint_with_no_json_form_costs_only_its_tool(tenon):
    assert "workshop.no_json_form" not in [tool.id for tool in tenon.list_tools()]
    assert any("no_json_form is left out" in line for line in tenon.logs())


@pytest.mark.parametrize("tool", ["workshop.leave", "workshop.leave_async"])
def test_sys_exit_fails_only_its_call(tenon, tool):
    with pytest.raises(TenonError, match="Gone") as failure:
        tenon.call(tool)
    assert failure.value.reason == "TOOL_FAILED"


def test_an_async_handler_can_use_both_styles(tenon):
    ids = tenon.call("workshop.both_styles")["result"]
    assert [tenon.get_memory(each).content for each in ids] == ["awaited", "blocking"]


def test_a_command_prints_more_than_a_batch_and_argparse_sets_its_exit_code(tenon):
    assert tenon.run_command("cut-to", "2000000").stdout == "é" * 2_000_000 + "\n"
    assert tenon.run_command("cut-to", "long").exit_code == 2


def test_a_key_error_is_named(tenon):
    with pytest.raises(TenonError, match=r"^KeyError: 'nokey'$"):
        tenon.call("workshop.look_up", {"key": "nokey"})


def test_a_workflow_runs_from_its_text(tenon):
    yaml = 'name: once\nsteps: [{ id: double, tool: workshop.double, input: { number: "{{ inputs.n }}" } }]'
    assert tenon.workflows.run_yaml(yaml, {"n": 2}) == {"result": 4}


def interrupt_listen(tenon):
    env = {**os.environ, "TENON_HOME": str(tenon.home)}
    with subprocess.Popen([os.environ["TENON_BIN"], "listen"], env=env, stdout=subprocess.PIPE) as command:
        assert command.stdout.readline() == b"Listening\n"
        command.send_signal(signal.SIGINT)


def test_ctrl_c_interrupts_a_server_and_frees_the_plugins_one_thread(tenon):
    interrupt_listen(tenon)
    assert tenon.call("workshop.look_up", {"key": "interrupted"}) == {"result": True}


KERNLE_SERVER = """
from socketserver import BaseRequestHandler, TCPServer
from tenon_sdk.host.kernle_host.adapter import adapt_plugin

class Guest:
    stops = 0

    def register_cli(self, subparsers):
        subparsers.add_parser("listen").set_defaults(func=self.listen)
        subparsers.add_parser("stops").set_defaults(func=lambda args: print(self.stops))

    def listen(self, args):
        try:
            print("Listening")
            TCPServer(("127.0.0.1", 0), BaseRequestHandler).serve_forever()
        finally:
            self.stops += 1

adapt_plugin(Guest).serve()
"""


def test_ctrl_c_interrupts_a_kernle_plugins_server_without_a_restart(make_plugin):
    with start_plugin(make_plugin("guest", KERNLE_SERVER)) as tenon:
        interrupt_listen(tenon)
        assert tenon.run_command("stops").stdout == "1\n"


def test_a_segfault_leaves_its_stack_in_the_log(workshop):
    with start_plugin(workshop) as tenon:
        with pytest.raises(TenonError):
            tenon.call("workshop.segfault")
        deadline = time.monotonic() + 30
        while not any("in segfault" in line for line in tenon.logs()):
            assert time.monotonic() < deadline
            time.sleep(0.01)


def test_state_is_saved_when_the_broker_dies(workshop, monkeypatch, tmp_path):
    launcher = tmp_path / "tenon"
    launcher.write_text(f'#!/bin/sh\necho $$ > "$TENON_HOME/pid"\nexec "{os.environ["TENON_BIN"]}" "$@"\n')
    launcher.chmod(0o755)
    monkeypatch.setenv("TENON_BIN", str(launcher))
    with start_plugin(workshop) as tenon:
        os.kill(int((tenon.home / "pid").read_text()), signal.SIGKILL)
        deadline = time.monotonic() + 30
        while not (tenon.home / "data/workshop/saved").exists():
            assert time.monotonic() < deadline
            time.sleep(0.01)
    assert not tenon.home.exists()


def test_a_plugin_that_cannot_start_says_why(make_plugin):
    with pytest.raises(TenonError, match="sawdust"), start_plugin(make_plugin("broken", "import sawdust")):
        pass
