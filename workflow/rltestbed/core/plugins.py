"""Loads a user's Python file, and fingerprints it together with the helpers that it imports."""

import importlib
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

from rltestbed.core.digests import PACKAGE, digest, module_digest, syntax_digest
from rltestbed.core.errors import StudyError


class Plugin(NamedTuple):
    module: ModuleType
    code: str


_users_files: set[str] = set()
_plugin_of_class: dict[type, Plugin] = {}


def is_users_file(file: str) -> bool:
    return file in _users_files


def file_of(cls: type) -> str | None:
    """The plug-in that a class came from, if it did."""
    return _plugin_of_class[cls].module.__file__ if cls in _plugin_of_class else None


def code_of(cls: type) -> str:
    """A fingerprint of all the code behind a class."""
    built_in = [base.__module__ for base in cls.__mro__ if base.__module__.startswith(f"{PACKAGE.name}.")]
    return digest(
        _plugin_of_class[cls].code if cls in _plugin_of_class else None, [module_digest(module) for module in built_in]
    )


@contextmanager
def blaming_plugins() -> Iterator[None]:
    """Turn an exception that passed through a user's own file into a message with its line."""
    try:
        yield
    except SyntaxError as error:
        raise StudyError(f"{error.filename}, line {error.lineno}: {error.msg}") from None
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_users_file(frame.filename)]
        if not frames:
            raise
        cause = error if isinstance(error, StudyError) else f"{type(error).__name__}: {error}".splitlines()[0]
        raise StudyError(f"{frames[-1].filename}, line {frames[-1].lineno}: {cause}") from None


def load_plugin(path: Path) -> Plugin:
    """Run the file afresh, helpers and all, so that a notebook never keeps old code."""
    if not path.is_file():
        raise StudyError(f"there is no file {path}")
    path = path.resolve()
    module = ModuleType(f"plugin_{digest(str(path))}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    _users_files.add(str(path))
    with blaming_plugins(), _fresh_imports(path.parent) as helpers:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    modules = [module, *helpers]
    code = digest([(syntax_digest(Path(str(each.__file__))), _constants(each)) for each in modules])
    plugin, names = Plugin(module, code), {each.__name__ for each in modules}
    classes = [value for each in modules for value in vars(each).values() if isinstance(value, type)]
    _plugin_of_class.update({cls: plugin for cls in classes if cls.__module__ in names})
    return plugin


def _constants(module: ModuleType) -> dict[str, str]:
    """The values of a module and of its classes, which may have come from a data file."""
    classes = [cls for cls in vars(module).values() if isinstance(cls, type) and cls.__module__ == module.__name__]
    values = {f"{i}.{name}": value for i, scope in enumerate([module, *classes]) for name, value in vars(scope).items()}
    return {name: frozen for name, value in values.items() if "__" not in name and (frozen := _frozen(value))}


def _frozen(value: object) -> str:
    if isinstance(value, str):
        return digest(value)
    if isinstance(value, tuple | list | dict):
        return digest([_frozen(item) for item in (value.items() if isinstance(value, dict) else value)])
    numeric = isinstance(value, int | float | np.generic | np.ndarray) and np.asarray(value).dtype.kind in "biuf"
    return digest(np.shape(np.asarray(value)), np.asarray(value).tobytes().hex()) if numeric else ""


def _users_modules(names: set[str], within: str = "") -> dict[str, ModuleType]:
    libraries = sysconfig.get_path("stdlib"), str(PACKAGE)
    files = {name: getattr(sys.modules[name], "__dict__", {}).get("__file__") or "" for name in sorted(names)}
    return {
        name: sys.modules[name]
        for name, file in files.items()
        if file.endswith(".py") and file.startswith(within) and not file.startswith(libraries)
        if "site-packages" not in file and name != "__main__" and not name.startswith("plugin_")
    }


@contextmanager
def _fresh_imports(folder: Path) -> Iterator[list[ModuleType]]:
    """Make `folder` importable, and collect the user's modules that the block imports."""
    hidden = {name: sys.modules.pop(name) for name in _users_modules(set(sys.modules), str(folder))}
    before, path, no_bytecode = set(sys.modules), list(sys.path), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True  # bytecode can miss an edit that is made within a second
    importlib.invalidate_caches()
    helpers: list[ModuleType] = []
    try:
        yield helpers
    finally:
        helpers += [sys.modules.pop(name) for name in _users_modules(set(sys.modules) - before)]
        _users_files.update(str(helper.__file__) for helper in helpers)
        sys.modules.update(hidden)
        sys.path[:], sys.dont_write_bytecode = path, no_bytecode
