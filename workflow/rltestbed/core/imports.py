"""Gives each plug-in its own fresh copies of the helpers that it imports, whenever it imports them.

So an edit is never missed in a notebook, and two plug-ins may each have a `utils.py`.
"""

import ast
import builtins
import importlib
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.abc import MetaPathFinder
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

from rltestbed.core.digests import digest
from rltestbed.core.files import PACKAGE, is_library_file
from rltestbed.core.reads import MARK, Reads, callers
from rltestbed.core.syntax import Syntax

users_files: dict[str, str] = {}  # each with the name to show for it
_one_at_a_time = threading.RLock()


class Importer:
    """One plug-in's modules. Their `import` statements come here, and what they read is recorded."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path, self.reads = folder, [str(folder)], Reads()
        self.modules: dict[str, ModuleType] = {}
        self.sources: dict[Path, Syntax] = {}
        self.builtins = {**vars(builtins), "__import__": self._import, "__importer__": self, MARK: self.reads}
        self._packages: dict[Path, str] = {}
        _start_finding()
        importlib.invalidate_caches()

    def run(self, module: ModuleType, tree: ast.Module) -> None:
        """Run it from the source, as bytecode can miss an edit that is made within a second."""
        vars(module)["__builtins__"] = self.builtins
        exec(compile(tree, str(module.__file__), "exec", dont_inherit=True), vars(module))

    def parse(self, file: Path, package: str = "") -> ast.Module:
        users_files[str(file)] = str(file)
        tree = ast.parse(file.read_bytes(), file)
        self.sources[file], self._packages[file] = Syntax(tree.body), package
        self.reads.found["source", str(file)] = digest(self.sources[file].text)
        return tree

    @contextmanager
    def active(self, leave: bool = False) -> Iterator[None]:
        """Put this plug-in's helpers in sys.modules, instead of others. With `leave`, those with free names stay."""
        with _one_at_a_time:
            hidden, path = {name: sys.modules.pop(name) for name in _users_modules()}, list(sys.path)
            sys.modules.update(self.modules)
            sys.path[:0] = self.path
            try:
                yield
            finally:
                self.path = [each for each in sys.path if each in self.path or each not in path]
                own = {name: sys.modules.pop(name) for name in _users_modules()}
                self.modules |= own
                # What other plug-ins left is dropped, or `import_module` would find it.
                kept = {name: each for name, each in hidden.items() if not _is_plugins_helper(each)}
                taken = {name.partition(".")[0] for name in kept}
                left = {name: each for name, each in own.items() if leave and name.partition(".")[0] not in taken}
                sys.modules.update(left | kept)
                sys.path[:] = path

    def _import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        top = (globals["__package__"] or "" if level else name).partition(".")[0]
        if (present := sys.modules.get(top)) and (present is self.modules.get(top) or not _is_helper(top, present)):
            return builtins.__import__(name, globals, locals, fromlist, level)
        with self.active(leave=True):
            return builtins.__import__(name, globals, locals, fromlist, level)

    def follow_imports(self) -> None:
        """Add the helpers and libraries that the sources import anywhere, even in a function that has not run."""
        done: set[Path] = set()
        while waiting := [file for file in self.sources if file not in done]:
            done.update(waiting)
            for file, node in [(each, node) for each in waiting for node in self.sources[each].imports]:
                base = f"{'.' * node.level}{node.module or ''}" if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    with suppress(ImportError, SyntaxError):  # which is reported if that line ever runs
                        parent = [resolve_name(base, self._packages[file])] if base else []
                        self._follow(".".join([*parent, alias.name]).split("."))

    def _follow(self, parts: list[str]) -> None:
        if parts[0] in sys.builtin_module_names or parts[0] == PACKAGE.name:
            return
        path: Sequence[str] | None = None
        for depth in range(1, len(parts) + 1):
            spec = _find(parts[depth - 1], path) if path else _find(parts[0], [*self.path, *sys.path], anywhere=True)
            if depth == 1 and not (spec and _is_users_spec(spec)):
                if parts[0] not in sys.stdlib_module_names:
                    self.reads.add("library", parts[0])
                return
            if not spec:
                return
            path = list(spec.submodule_search_locations or [])
            if spec.origin and not spec.origin.endswith(".py"):
                self.reads.add("file", spec.origin)
            elif spec.origin and Path(spec.origin) not in self.sources:
                self.parse(Path(spec.origin), ".".join(parts[: depth if path else depth - 1]))
            if not path:
                return


def _find(name: str, path: Sequence[str] | None, anywhere: bool = False) -> ModuleSpec | None:
    """`anywhere` also asks the finders through which editable installs are imported."""
    others: list[Any] = [finder for finder in sys.meta_path if anywhere and "editable" in repr(finder).lower()]
    specs = [spec for finder in [PathFinder, *others] if (spec := finder.find_spec(name, path))]
    return next((spec for spec in specs if spec.origin), specs[0] if specs else None)


def _is_users_spec(spec: ModuleSpec) -> bool:
    return not is_library_file(spec.origin or next(iter(spec.submodule_search_locations or [])))


def _location(module: object) -> str:
    scope = object.__getattribute__(module, "__dict__") if issubclass(type(module), ModuleType) else {}
    return scope.get("__file__") or next(iter(getattr(scope.get("__path__"), "_path", [])), "")


def _is_helper(name: str, module: object) -> bool:
    own = name in ("__main__", "__mp_main__") or name.startswith(("plugin_", PACKAGE.name))
    return not own and bool(location := _location(module)) and not is_library_file(location)


def _is_plugins_helper(module: ModuleType) -> bool:
    return "__importer__" in vars(module).get("__builtins__", {})


def _users_modules() -> list[str]:
    """A package with compiled parts is left alone, as it cannot be imported twice."""
    tops = {name for name, module in list(sys.modules.items()) if "." not in name and _is_helper(name, module)}
    names = [name for name in list(sys.modules) if name.partition(".")[0] in tops]
    compiled = [name for name in names if _location(sys.modules[name]).endswith(tuple(EXTENSION_SUFFIXES))]
    return [name for name in names if name.partition(".")[0] not in {each.partition(".")[0] for each in compiled}]


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, importer: Importer) -> None:
        super().__init__(name, path)
        self.importer = importer

    def exec_module(self, module: ModuleType) -> None:
        self.importer.modules[module.__name__] = module
        try:
            self.importer.run(module, self.importer.parse(Path(self.path), module.__package__ or ""))
        except BaseException:
            del self.importer.modules[module.__name__]
            raise


class _Finder(MetaPathFinder):
    """Finds helpers for the plug-in that is running, if one is, and leaves all else to Python."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        importers = (frame.f_builtins.get("__importer__") for frame in callers(sys._getframe()))
        if not (importer := next(filter(None, importers), None)):
            return None
        spec = _find(name, path) if path else _find(name, [*sys.path, *importer.path], anywhere=True)
        if not (spec and spec.origin and spec.origin.endswith(".py") and _is_users_spec(spec)):
            return None
        if name.partition(".")[0] == PACKAGE.name:
            return None
        spec.loader = _Loader(name, spec.origin, importer)
        return spec


@cache
def _start_finding() -> None:
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder())
