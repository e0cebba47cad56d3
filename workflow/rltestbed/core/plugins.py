"""Loads users' code, from a file or a notebook's cell, and fingerprints all that it depends on at that point."""

import json
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from rltestbed.core.digests import digest, module_digest, package_digest
from rltestbed.core.errors import StudyError, suggest
from rltestbed.core.files import PACKAGE
from rltestbed.core.global_random import seeded_globals
from rltestbed.core.imports import Importer, users_files
from rltestbed.core.syntax import before_first_call
from rltestbed.core.values import REFLECTION, Values

SHARED = "RLTESTBED_FINGERPRINTS"  # the variable through which workers get the planned fingerprints
Code = TypeVar("Code", bound=Callable)


@dataclass(frozen=True, eq=False)
class Plugin:
    module: ModuleType
    file: str
    values: Values
    own_code: str  # the fingerprint as this process found it
    code: str  # the one on which all processes of a run agree
    importer: Importer | None = None  # a cell has none


_plugins: dict[int, tuple[object, Plugin]] = {}  # by the id of a class or function, which need not be hashable
_loading: set[Path] = set()
_run: dict[str, Any] = {}  # during a run: whether this process `leads`, the files `loaded`, the fingerprints `agreed`


@contextmanager
def leading_run() -> Iterator[None]:
    """While a run is planned, each file is loaded once, and its fingerprint is left for the run's other processes.

    Their own would differ if the code holds the time, say, and they would then disagree about the names of files.
    """
    backend = os.environ.get("MPLBACKEND", "")
    follow_run()
    _run["leads"] = True
    try:
        yield
    finally:
        _run.clear()
        os.environ["MPLBACKEND"] = backend


def follow_run() -> None:
    """Make this process a worker or a cluster's job: it loads each file once, and takes the planned fingerprints."""
    os.environ["MPLBACKEND"] = "agg"  # or a script's plt.show() would wait for a window to be closed
    _run.update(leads=False, loaded={}, agreed=json.loads(os.environ.get(SHARED, "{}")))


def is_users_file(file: str) -> bool:
    return file in users_files


def plugin_of(code: object) -> Plugin | None:
    """Where a class or function came from, if it is the user's."""
    return _plugins[id(code)][1] if id(code) in _plugins else None


def file_of(code: object) -> str | None:
    return plugin.file if (plugin := plugin_of(code)) else None


def files_of(*code: object) -> list[str]:
    """The users' files among those that these classes or functions came from."""
    return sorted({file for each in code if (file := file_of(each))})


def code_of(code: object) -> str:
    """A fingerprint of all that is behind a class or function, error messages included, by which to cache it."""
    if plugin := plugin_of(code):
        return digest(plugin.own_code, package_digest())
    modules = [base.__module__ for base in getattr(code, "__mro__", [code])]
    if modules[0].partition(".")[0] not in (PACKAGE.name, "builtins"):
        return digest(Values([code]).digest, package_digest())
    return digest([module_digest(module) for module in modules if module.startswith(f"{PACKAGE.name}.")])


@contextmanager
def blaming_plugins() -> Iterator[None]:
    """Turn an exception that passed through a user's own file into a message with its line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, SyntaxError) and is_users_file(str(error.filename)):
            raise StudyError(f"{error.filename}, line {error.lineno}: {error.msg}") from None
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_users_file(frame.filename)]
        if not frames:
            raise
        cause = error if isinstance(error, StudyError) else f"{type(error).__name__}: {error}".splitlines()[0]
        if isinstance(error, SystemExit):
            cause = f"it stops Python, with exit({error.code!r})"
        raise StudyError(f"{users_files[frames[-1].filename]}, line {frames[-1].lineno}: {cause}") from None


def adopt(code: Code) -> Code:
    """Take a class or function that was made in this process as the user's, as it and its globals are now."""
    if (known := plugin_of(code)) and known.importer:
        return code
    values, name = Values([code]), getattr(code, "__name__", type(code).__name__)
    for file in values.files:
        users_files[file] = "a cell" if file.startswith("<") or "ipykernel_" in file else file
    own_file = getattr(getattr(code, "__code__", None), "co_filename", None) or min(values.files, default="")
    file = f"the cell of {name}" if users_files.get(own_file, "a cell") == "a cell" else own_file
    _plugins[id(code)] = code, Plugin(ModuleType(name), file, values, values.digest, values.digest)
    return code


def load_function(target: str) -> Callable:
    """The function `file.py:name`. A script is run only up to where it first calls that function."""
    file, _, name = target.rpartition(":")
    if not (file and name.strip().isidentifier()):
        raise StudyError(f"write a file and a function in it, as in my_sarsa.py:train, not '{target}'")
    scope = vars(load_plugin(path := Path(file.strip()), name := name.strip()).module)
    if not callable(scope.get(name)):
        own = [key for key, value in scope.items() if getattr(value, "__module__", "") == scope["__name__"]]
        raise StudyError(f"{path} has no function '{name}'. {suggest(name, own)}")
    return scope[name]


def load_plugin(path: Path, function: str = "") -> Plugin:
    """Run the file afresh, helpers and all, so that a notebook never keeps old code."""
    if not path.is_file():
        raise StudyError(f"there is no file {path}")
    loaded, key = _run.get("loaded", {}), (path.resolve(), function)
    if key not in loaded:
        loaded[key] = _load(*key)
    return loaded[key]


def _load(path: Path, function: str) -> Plugin:
    name = f"plugin_{digest(str(path), function)}"
    module = module_from_spec(ModuleSpec(name, SourceFileLoader(name, str(path)), origin=str(path)))
    module.__file__, importer = str(path), Importer(path.parent)
    sys.modules[module.__name__] = module
    with importer.active():
        with blaming_plugins(), _as_script(path):
            tree = importer.parse(path)
            importer.run(module, before_first_call(tree, function) if function else tree)
        importer.follow_imports()
        # A script's other globals, such as the time at which it started, cannot change what its functions do.
        scope, sources = vars(module), importer.sources.values()
        roots = [scope.get(function)] if function else [scope[k] for k in sorted(scope) if _is_root(k, scope[k])]
        attributes = {word for source in sources for word in source.attributes | (source.names & REFLECTION)}
        values = Values(roots, attributes, [module.__name__])
    reads = sorted(f"{kind} {value}" for (kind, _), value in importer.reads.found.items() if kind != "unknown")
    own_code = digest(function, reads, values.digest)
    # A file that was edited after the plan finds no agreed fingerprint, and so never runs under its old name.
    agreed = _agreed(digest(str(path), function, importer.reads.inputs()), own_code)
    plugin = Plugin(module, str(path), values, own_code, agreed, importer)
    modules = [module, *importer.modules.values()]
    names = {each.__name__ for each in modules}
    classes = [value for each in modules for value in vars(each).values() if isinstance(value, type)]
    own = roots if function else [cls for cls in classes if cls.__module__ in names]
    _plugins.update({id(code): (code, plugin) for code in own if callable(code)})
    return plugin


def _is_root(name: str, value: object) -> bool:
    return callable(value) and name != "main" and not name.startswith("__")


def _agreed(key: str, code: str) -> str:
    if _run.get("leads"):
        _run["agreed"][key] = code
        os.environ[SHARED] = json.dumps(_run["agreed"])
    return _run.get("agreed", {}).get(key, code)


@contextmanager
def _as_script(path: Path) -> Iterator[None]:
    """The file sees no arguments, draws the same global random numbers every time, and may end with sys.exit()."""
    if path in _loading:
        raise StudyError('it runs a study that loads this file. Put that line under `if __name__ == "__main__":`')
    arguments, sys.argv = sys.argv, [str(path)]
    _loading.add(path)
    try:
        with seeded_globals(0):
            yield
    except SystemExit as stop:
        if stop.code:
            raise
    finally:
        _loading.remove(path)
        sys.argv = arguments
