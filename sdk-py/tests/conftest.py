import json
import os
import sys
from pathlib import Path

import pytest

from tenon_sdk.testing import start_plugin

ROOT = Path(__file__).parents[2]
os.environ["TENON_BIN"] = str(ROOT / "bin/tenon.js")
os.environ["TENON_NO_BUILTINS"] = "1"
os.environ["PYTHONPATH"] = str(ROOT / "sdk-py/src")


@pytest.fixture(scope="session")
def make_plugin(tmp_path_factory):
    """Makes a plugin's folder, to be run by this interpreter, which saves building an environment."""

    def make(name, source):
        folder = tmp_path_factory.mktemp("plugin") / name
        folder.mkdir()
        (folder / "main.py").write_text(source)
        manifest = {
            "name": name,
            "command": [sys.executable, "main.py"],
            "env": {"PYTHONPATH": os.environ["PYTHONPATH"]},
        }
        (folder / "plugin.yaml").write_text(json.dumps(manifest))
        return folder

    return make


@pytest.fixture(scope="session")
def workshop(make_plugin):
    return make_plugin("workshop", Path(__file__).with_name("workshop.py").read_text())


@pytest.fixture(scope="session")
def tenon(workshop):
    with start_plugin(workshop, config={"motto": "Measure twice"}, secrets={"KEY": "brass"}) as client:
        yield client
