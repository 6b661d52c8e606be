"""Describes this interpreter to the broker, with its entry points in the groups given as arguments.

Any Python 3 must be able to parse this file, so that an old one can say that it is too old.
"""

import json
import site
import sys
import sysconfig
from pathlib import Path


def report(key: str, value: object) -> None:
    sys.stdout.write(" ".join(["\ntenon-probe", key, json.dumps(value), "\n"]))


def describe(version: str) -> None:
    from importlib import metadata, util

    site_dirs = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    site_dirs += site.getsitepackages()
    interpreter = {
        "version": version,
        "executable": sys.executable,
        "installation": str(Path(sys.base_prefix).resolve()),
        "prefix": sys.prefix,
        "canMakeVenv": all(util.find_spec(name) for name in ("venv", "ensurepip")),
        "sitePath": str(Path("lib", Path(sysconfig.get_path("stdlib")).name, "site-packages")),
        "siteDirs": site_dirs,
    }
    report("interpreter", interpreter)
    for package in metadata.distributions():
        try:
            points = [point for point in package.entry_points if point.group in sys.argv[1:]]
        except (TypeError, ValueError):  # One package's broken metadata must not hide the others.
            continue
        for point in points:
            path = str(getattr(package, "_path", sys.prefix))
            target = point.value.split("[")[0].replace(" ", "")
            report("entry_point", {"name": point.name, "target": target, "path": path})


def main() -> None:
    version = tuple(sys.version_info[:3])
    text = ".".join(map(str, version))
    if version < (3, 10):
        report("too_old", text)
    else:
        describe(text)


main()
