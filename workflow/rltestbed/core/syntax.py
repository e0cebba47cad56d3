"""Python code as text that is the same under every Python version, without what cannot change a result."""

import ast
from collections.abc import Iterable, Iterator

DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
HARMLESS = {"len", "abs", "min", "max", "sum", "any", "all", "isinstance", "isnan", "isinf", "isfinite", "callable"}


class Syntax:
    """Statements without their comments, docstrings and layout, and what they refer to."""

    def __init__(self, nodes: Iterable[ast.AST]) -> None:
        self.names: set[str] = set()
        self.attributes: set[str] = set()
        self.strings: set[str] = set()  # in an f-string, * stands for each field
        self.imports: list[ast.Import | ast.ImportFrom] = []
        self.text = self.dump(list(nodes))

    def dump(self, node: object) -> str:
        if isinstance(node, list):
            return f"[{','.join([self.dump(each) for each in node if not self.leaves_out(each)])}]"
        if isinstance(node, ast.Name):
            self.names.add(node.id)
            return node.id
        if isinstance(node, ast.Constant):
            if isinstance(node.value, str):
                self.strings.add(node.value)
            return ascii(node.value)
        if not isinstance(node, ast.AST):
            return ascii(node)
        if isinstance(node, ast.Attribute):
            self.attributes.add(node.attr)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            self.imports.append(node)
        elif isinstance(node, ast.JoinedStr):  # Python 3.12 adds empty parts
            node.values = [part for part in node.values if getattr(part, "value", None) != ""]
            self.strings.add("".join(str(p.value) if isinstance(p, ast.Constant) else "*" for p in node.values))
        # Later Pythons add fields, which are empty in code that earlier ones can run.
        fields = [f"{name}={self.dump(value)}" for name, value in self.fields(node) if value not in (None, [], 0)]
        return f"{type(node).__name__}({','.join(fields)})"

    def fields(self, node: ast.AST) -> Iterator[tuple[str, object]]:
        return ((name, getattr(node, name, None)) for name in node._fields if name != "ctx")

    def leaves_out(self, node: object) -> bool:
        """Docstrings, and the block that runs only when the file is run as a script."""
        if isinstance(node, ast.If) and not node.orelse and isinstance(node.test, ast.Compare):
            return getattr(node.test.left, "id", "") == "__name__" and ast.unparse(node.test).endswith("== '__main__'")
        return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


class Computation(Syntax):
    """The package's own code, which also loses its annotations, error messages, limits and checks.

    A check is a statement `check_...(...)`, or an `if` that can only raise an error. The latter may steer a
    computation that catches the error, so its condition is set aside in `guards`, under the error's name.
    """

    def __init__(self, nodes: Iterable[ast.AST]) -> None:
        self.guards: list[tuple[str, ast.expr]] = []
        self.catches: set[str] = set()
        super().__init__(nodes)

    def fields(self, node: ast.AST) -> Iterator[tuple[str, object]]:
        if _error_raised([node]):
            return iter(())
        if isinstance(node, ast.ExceptHandler) and node.type and not _error_raised(node.body):
            self.catches |= Syntax([node.type]).names
        if isinstance(node, ast.Call) and _called(node) == "suppress":
            self.catches |= Syntax(node.args).names
        if isinstance(node, ast.Call) and _called(node) == "Field":
            return iter([("default", node.args + [k.value for k in node.keywords if "default" in (k.arg or "")])])
        if isinstance(node, ast.AnnAssign) and node.value:
            return iter([("targets", [node.target]), ("value", node.value)])
        if isinstance(node, ast.AnnAssign):  # a declared field, which compiled code may store as its annotation says
            kind = getattr(node.annotation, "id", None)
            return iter([("target", node.target), ("kind", kind if kind in ("int", "float", "bool") else None)])
        return ((name, value) for name, value in super().fields(node) if name not in ("annotation", "returns"))

    def dump(self, node: object) -> str:
        if isinstance(node, ast.AnnAssign) and node.value:
            node = ast.Assign([node.target], node.value)
        return super().dump(node)

    def leaves_out(self, node: object) -> bool:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            return _called(node.value).lstrip("_").startswith("check_")
        if isinstance(node, ast.If) and not node.orelse and (error := _error_raised(node.body)) and _is_pure(node.test):
            self.guards.append((error, node.test))
            return True
        return isinstance(node, ast.Assert) or super().leaves_out(node)


def _called(call: ast.Call) -> str:
    return getattr(call.func, "id", None) or getattr(call.func, "attr", "")


def _error_raised(block: list) -> str:
    """The error with which this block always ends, if it does."""
    last = block[-1]
    if not (isinstance(last, ast.Raise) and all(isinstance(each, ast.Assign) for each in block[:-1])):
        return ""
    name = _called(last.exc) if isinstance(last.exc, ast.Call) else getattr(last.exc, "id", "")
    # A function that is called in a `raise`, such as `unrepeatable`, builds a StudyError.
    return name if name.endswith("Error") else "StudyError" if name[:1].islower() or name[:1] == "_" else ""


def _is_pure(test: ast.expr) -> bool:
    """Whether a condition surely has no side effect."""
    return not any(
        isinstance(node, ast.NamedExpr) or (isinstance(node, ast.Call) and _called(node) not in HARMLESS)
        for node in ast.walk(test)
    )


def before_first_call(module: ast.Module, name: str) -> ast.Module:
    """A script up to the statement that first calls its function `name`, by which time that has all it needs."""
    callers: set[str] = set()
    uses = {node.name: Syntax([node]).names for node in module.body if isinstance(node, DEFINITIONS)}
    while (found := {name} | {each for each in uses if uses[each] & callers}) != callers:
        callers = found
    bindings = [i for i, node in enumerate(module.body) if name in bound_by(node)]
    for i in range(bindings[-1] + 1 if bindings else len(module.body), len(module.body)):
        node = module.body[i]
        if not isinstance(node, DEFINITIONS) and not Syntax([]).leaves_out(node) and callers & set(_calls_made(node)):
            return ast.Module(module.body[:i], [])
    return module


def _calls_made(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        yield node.func.id
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, (ast.Lambda, *DEFINITIONS)):
            yield from _calls_made(child)


def bound_by(node: ast.stmt) -> list[str]:
    """The names that a definition, an import or a plain assignment binds."""
    if isinstance(node, DEFINITIONS):
        return [node.name]
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
    if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        parts = [part for target in targets for part in ast.walk(target)]
        return [part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)]
    return []
