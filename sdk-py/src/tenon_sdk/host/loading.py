"""Imports a plugin's code, and says why when it cannot."""

import __future__

import pkgutil
import sys
import traceback
from importlib import machinery, util
from pathlib import Path
from types import CodeType, ModuleType

from tenon_sdk.host.internals import with_advice

SINGLE_FILE_SUFFIX = "_plugin.py"


def provide_stand_ins() -> None:
    """Makes `kernle` and `chaoscypher_core` importable. They come last, so an installed one wins."""
    sys.path.append(str(Path(__file__).with_name("stand_ins")))


def load(entry: str) -> object:
    """Gives the module at a `.py` path, or the object that `module:attribute` names."""
    if entry.endswith(".py") and ":" not in Path(entry).name:
        return _load_file(Path(entry).absolute())
    return pkgutil.resolve_name(entry)


def without_host_frames(error: BaseException) -> BaseException:
    """Starts its traceback in the plugin's code, since the broker shows only the last lines of output."""
    ours = ("<frozen", str(Path(__file__).parent), pkgutil.__file__, str(Path(util.__file__).parent))
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code.co_filename.startswith(ours):
        trace = trace.tb_next
    return error.with_traceback(trace)


def explain(error: BaseException) -> str:
    """The error in one line, with the place where it was raised, and below it any advice."""
    cause = f"{type(error).__name__}: {error}"
    frames = traceback.extract_tb(error.__traceback__)
    if frames and not isinstance(error, SyntaxError):
        cause += f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})"
    return with_advice(cause, error)


class _PostponingLoader(machinery.SourceFileLoader):
    """Leaves annotations unevaluated, as Python 3.14 does. It neither reads nor writes cached bytecode."""

    def get_code(self, fullname: str) -> CodeType:
        flags = __future__.annotations.compiler_flag
        code: CodeType = compile(self.get_data(self.path), self.path, "exec", flags, dont_inherit=True)
        return code


def _load_file(path: Path) -> ModuleType:
    folder = str(path.parent)
    loader = _PostponingLoader if path.name.endswith(SINGLE_FILE_SUFFIX) else machinery.SourceFileLoader
    # The modules beside it are importable, as they are for a script, and are compiled as it is.
    sys.path.insert(0, folder)
    sys.path_importer_cache[folder] = machinery.FileFinder(
        folder,
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (loader, machinery.SOURCE_SUFFIXES),
    )

    name = f"_tenon_{path.stem}" if path.stem in sys.modules else path.stem
    spec = util.spec_from_file_location(name, path, loader=loader(name, str(path)))
    if spec is None or spec.loader is None:
        raise ImportError(f"{path} is not a Python module")
    module = util.module_from_spec(spec)
    # Dataclasses and pydantic look their module up while it runs.
    sys.modules[name] = module
    spec.loader.exec_module(module)
    return module
