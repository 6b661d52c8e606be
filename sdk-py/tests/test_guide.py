import os
import re
import subprocess
import sys
from pathlib import Path

from tenon_sdk.testing import start_plugin

ROOT = Path(__file__).parents[2]


def run(*args, **options):
    done = subprocess.run([sys.executable, *args], capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_guides_code_runs(make_plugin):
    guide = (ROOT / "docs/guides/python.md").read_text()
    plugin, client, services, test = re.findall(r"```python\n(.*?)```", guide, re.S)
    folder = make_plugin("words", plugin)
    with start_plugin(folder) as tenon:
        env = {**os.environ, "TENON_HOME": str(tenon.home)}
        assert run("-c", client, env=env) == "3 words, counted by plugin:words\n"
        assert run("-c", services, env=env) == "['chunks', 'nodes']\n"
    run("-c", test, cwd=folder.parent)


def test_the_templates_own_test_passes(make_plugin):
    def filled(name):
        return (ROOT / "templates/python" / name).read_text().replace("__NAME__", "hello")

    folder = make_plugin("hello", filled("main.py"))
    (folder / "test_main.py").write_text(filled("test_main.py"))
    assert "2 passed" in run("-m", "pytest", cwd=folder)
