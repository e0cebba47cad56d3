"""Finds the package's code that a job's numbers can reach, by reading it. Nothing is imported.

A name leads to its definition. A class's method or field is reached once reached code has its name as an attribute
or a string, whatever the object, so the search errs towards reaching too much.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property

from rltestbed.core.digests import digest, source_of
from rltestbed.core.syntax import DEFINITIONS, Computation, bound_by

LAYERS = "core", "agents", "environments", "exact", "compiler", "simulation", "checking"
BOOKKEEPING = "digests", "errors", "files", "identity", "limits", "plugins", "reads", "values"
# Decorators that only wrap. Any other may register its function with a library, which then calls it.
WRAPPERS = {"cache", "lru_cache", "contextmanager", "dataclass", "property", "cached_property", "overload"}
# A class with any other library's class as a base may have its methods called by that library.
PLAIN_BASES = {"BaseModel", "NamedTuple", "TypedDict", "Protocol", "Exception", "BaseException", "str", "property"}
ON_IMPORT = "<module>"


@dataclass(eq=False)
class Unit:
    """A function, a method, a constant, an import, or a class without its members."""

    module: str
    name: str
    node: ast.AST
    members: list[tuple[str, "Unit"]] = field(default_factory=list)  # each with the word that reaches it, or ""

    @cached_property
    def syntax(self) -> Computation:
        return Computation([self.node])

    @cached_property
    def digest(self) -> str:
        return digest(self.name, self.syntax.text)

    @cached_property
    def words(self) -> set[str]:
        syntax = self.syntax
        return syntax.attributes | syntax.strings | {f"except {error}" for error in syntax.catches}

    @cached_property
    def leads(self) -> list[tuple[str, "Unit"]]:
        """Other units, each with the word that must be mentioned for it to be reached."""
        syntax, scope = self.syntax, units_of(self.module)
        found = [unit for name in (*syntax.names, ON_IMPORT) for unit in scope.get(name, [])]
        leads = [(f"except {error}", Unit(self.module, self.name, test)) for error, test in syntax.guards]
        for node in syntax.imports:
            for alias in node.names:
                base = getattr(node, "module", None) or alias.name
                whole = units_of(f"{base}.{alias.name}" if isinstance(node, ast.ImportFrom) else base)
                found += units_of(base).get(alias.name, []) + whole.get(ON_IMPORT, [])
                leads += [(name, unit) for name, units in whole.items() for unit in units]
        return [*(("", unit) for unit in found), *self.members, *leads]


@cache
def units_of(module: str) -> dict[str, list[Unit]]:
    """A module's units, by the name that each binds."""
    path, (_, layer, name, *_) = source_of(module), [*module.split("."), "", ""]
    if not path or layer not in LAYERS or (layer == "core" and name in BOOKKEEPING):
        return {}
    units: dict[str, list[Unit]] = defaultdict(list)
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            continue
        for statement in _one_name_each(node):
            names = bound_by(statement)
            unit = _class(module, statement, units) if isinstance(statement, ast.ClassDef) else None
            unit = unit or Unit(module, " ".join(names), statement)
            for key in (*names, ON_IMPORT) if not names or _acts_on_import(statement) else names:
                units[key].append(unit)
    units[ON_IMPORT] = [unit for unit in units[ON_IMPORT] if unit.syntax.text != "[]"]
    return dict(units)


def _one_name_each(node: ast.stmt) -> list[ast.stmt]:
    if isinstance(node, ast.ImportFrom):
        return [ast.ImportFrom(node.module, [alias], node.level) for alias in node.names]
    return [node]


def _acts_on_import(node: ast.stmt) -> bool:
    if isinstance(node, ast.ImportFrom):  # a whole module of the package, which may be wanted for just that
        return bool(source_of(f"{node.module}.{node.names[0].name}"))
    if isinstance(node, ast.Import):
        return bool(source_of(node.names[0].name))
    return isinstance(node, DEFINITIONS) and not Computation(_heads(node.decorator_list)).names <= WRAPPERS


def _heads(nodes: list[ast.expr]) -> list[ast.expr]:
    """`f` for `f(...)` or `f[...]`."""
    return [n.func if isinstance(n, ast.Call) else n.value if isinstance(n, ast.Subscript) else n for n in nodes]


def _class(module: str, node: ast.ClassDef, scope: dict[str, list[Unit]]) -> Unit:
    def is_plain(base: ast.expr) -> bool:
        defined = [unit.node for unit in scope.get(getattr(base, "id", ""), [])]
        ours = any(isinstance(n, ast.ClassDef) or source_of(getattr(n, "module", "")) for n in defined)
        return ours or getattr(base, "id", "") in PLAIN_BASES

    called_by_library = not all(map(is_plain, _heads(node.bases)))
    # The order of a record's fields matters, as they can be given and unpacked by position.
    record = bool(node.decorator_list) or "NamedTuple" in map(ast.unparse, node.bases)
    fields = [each for each in node.body if record and isinstance(each, ast.AnnAssign)]
    head = ast.ClassDef(**{**{name: getattr(node, name) for name in node._fields}, "body": fields})
    unit = Unit(module, node.name, head)
    for member in node.body:
        for name in bound_by(member):
            special = name.startswith("__") and name not in ("__str__", "__repr__")
            always = special or called_by_library or name == "model_post_init"
            unit.members.append(("" if always else name, Unit(module, f"{node.name}.{name}", member)))
    return unit


def reached(roots: Iterable[tuple[str, str]], words: Iterable[str] = (), without: Iterable[str] = ()) -> set[Unit]:
    """All that these (module, name) pairs lead to, outside the modules `without`, if `words` are mentioned too."""
    waiting = [unit for module, name in roots for unit in units_of(module).get(name, [])]
    mentioned, without = {"", *words}, set(without)
    found: set[Unit] = set()
    unmentioned: dict[str, list[Unit]] = defaultdict(list)
    while waiting:
        if (unit := waiting.pop()) in found or unit.module in without:
            continue
        found.add(unit)
        for word in unit.words - mentioned:
            mentioned.add(word)
            waiting += unmentioned.pop(word, [])
        for word, lead in unit.leads:
            (waiting if word in mentioned else unmentioned[word]).append(lead)
    return found
