"""What can be checked: a function, a script, or a function in a file."""

import ast
import contextlib
import importlib.util
import inspect
import linecache
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium
import numpy as np

from rltestbed.checking.episodes import Stop
from rltestbed.checking.running import Run
from rltestbed.checking.sandbox import diverted
from rltestbed.checking.variables import is_users, restoring
from rltestbed.core.errors import StudyError, suggest

FILLED_IN = {"episodes": 10_000, "steps": 100_000, "discount": 0.9, "seed": 0}  # as a study does
DEFINITIONS = ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom


@dataclass
class Function:
    function: Callable
    arguments: dict[str, Any]

    def __call__(self, run: Run) -> None:
        signature = inspect.signature(self.function)
        parameters, arguments = signature.parameters, dict(self.arguments)
        name = getattr(self.function, "__name__", "the function")
        if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            for key in arguments.keys() - parameters.keys():
                raise StudyError(f"{name} takes no '{key}'. {suggest(key, parameters)}")
        variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
        required = [key for key, each in parameters.items() if each.default is each.empty and each.kind not in variadic]
        filled = FILLED_IN | {"rng": np.random.default_rng(np.random.randint(2**31))}
        arguments = {key: filled[key] for key in required if key in filled} | arguments
        free = [key for key in parameters if key not in arguments]
        first = [key for key in free[:1] if key in required or parameters[key].kind is variadic[0]]
        env = next(iter([key for key in free if key in ("env", "environment")] + first), None)
        if missing := [key for key in required if key in free and key != env]:
            raise StudyError(f"{name} needs more arguments. Add {' '.join(f'{key}=...' for key in missing)}")
        if env == next(iter(parameters), "") and parameters[env].kind is not inspect.Parameter.KEYWORD_ONLY:
            returned = self.function(run.env(), **arguments)
        else:  # without a parameter for it, it makes its own environment
            returned = self.function(**arguments, **({env: run.env()} if env else {}))
        if inspect.isgenerator(returned):
            for _ in returned:
                pass

    def isolated(self) -> contextlib.AbstractContextManager:
        return restoring((self.function, self.arguments))


@dataclass
class File:
    """A script, or with `name` one of its functions. It is run afresh each time."""

    path: Path
    name: str | None
    arguments: dict[str, Any]
    options: list[str]  # a script's command line

    def __call__(self, run: Run) -> None:
        tree = ast.parse(self.path.read_bytes(), str(self.path))
        module = sys.modules[self._module_name] = ModuleType(self._module_name)
        module.__file__ = str(diverted(self.path))
        if self.name is None:
            exec(compile(tree, self.path, "exec"), vars(module))
            return
        self._define(tree, module, run)
        functions = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        if not callable(function := getattr(module, self.name, None)):
            raise StudyError(f"{self.path.name} has no function '{self.name}'. {suggest(self.name, functions)}")
        Function(function, self.arguments)(run)

    def _define(self, tree: ast.Module, module: ModuleType, run: Run) -> None:
        """Run the file for its definitions, passing over any training at its top level and what depends on that."""
        trained = False
        future = [each for each in tree.body if isinstance(each, ast.ImportFrom) and each.module == "__future__"]
        for statement in tree.body:
            if trained and not isinstance(statement, DEFINITIONS | ast.Assign | ast.AnnAssign):
                continue
            run.may_step = False
            try:
                exec(compile(ast.Module([*future, statement], []), self.path, "exec"), vars(module))
            except Stop:
                trained = True
            except Exception:
                if not trained or isinstance(statement, DEFINITIONS):
                    raise
        run.may_step = True

    @property
    def _module_name(self) -> str:
        return "__main__" if self.name is None else f"checked_{self.path.stem}"

    @contextlib.contextmanager
    def isolated(self) -> Iterator[None]:
        """As if Python had been started on the file. The modules beside it are forgotten afterwards."""
        if b"pyplot" in self.path.read_bytes() and importlib.util.find_spec("matplotlib"):
            importlib.import_module("matplotlib.pyplot")  # now, so that the sandbox can silence it
        linecache.checkcache()
        modules, path, argv = dict(sys.modules), sys.path[:], sys.argv
        sys.path.insert(0, str(self.path.parent))
        sys.argv = [str(self.path), *self.options]
        sys.modules["gym"] = gymnasium
        try:
            yield
        finally:
            sys.path[:], sys.argv = path, argv
            for name in sys.modules.keys() - modules.keys():
                if name.partition(".")[0] == "gym" or is_users(getattr(sys.modules[name], "__file__", None)):
                    del sys.modules[name]
            sys.modules.update({name: modules[name] for name in ("__main__", "gym") if name in modules})


def program_of(code: Any, arguments: dict[str, Any], options: list[str]) -> Function | File:
    if callable(code):
        return Function(code, arguments)
    if not isinstance(code, str | Path):
        raise StudyError(f"give a function or a file, not {type(code).__name__}: check(train), not check(train(env))")
    named = re.fullmatch(r"(.+):(\w+)", str(code))
    path, name = (Path(named[1]), named[2]) if named else (Path(code), None)
    if not path.is_file():
        raise StudyError(f"there is no file {path}")
    if path.suffix == ".ipynb":
        raise StudyError("in a notebook, add a cell with rltestbed.check(train, learner=...)")
    if arguments and not name:
        raise StudyError(f"{', '.join(arguments)}: only a function takes arguments. Name one, as in {path}:train")
    if options and name:
        raise StudyError(f"a function's arguments are written key=value, unlike {options[0]}")
    return File(path.resolve(), name, arguments, options)
