"""Finds the parts of a learner in its source. This only places and words a finding: the updates decide the verdict."""

import ast
import contextlib
import linecache
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rltestbed.checking.result import Line
from rltestbed.checking.settings import DISCOUNT, STEP_SIZE

SCOPES = ast.FunctionDef | ast.Module
ASSIGNMENTS = ast.Assign | ast.AugAssign | ast.AnnAssign


def line_at(file: str, number: int, span: tuple[int, int] | None = None) -> Line:
    path = Path(file)
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return Line("cell" if "ipykernel" in file else str(shown), number, linecache.getline(file, number).rstrip(), span)


def names_in(node: ast.AST) -> list[ast.expr]:
    return [each for each in ast.walk(node) if isinstance(each, ast.Name | ast.Attribute)]


def indexing(node: ast.AST) -> tuple[str, list[ast.expr]]:
    """The table and the indices of Q[s, a] or Q[s][a]."""
    indices: list[ast.expr] = []
    while isinstance(node, ast.Subscript):
        indices = (node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]) + indices
        node = node.value
    return ast.unparse(node), indices


@dataclass(eq=False)
class Statement:
    file: str
    node: ast.stmt
    scope: ast.AST
    conditions: tuple["Statement", ...]  # the `if`s around it

    @property
    def target(self) -> ast.expr | None:
        return self.node.targets[0] if isinstance(self.node, ast.Assign) else getattr(self.node, "target", None)

    @property
    def value(self) -> ast.expr:
        return getattr(self.node, "test", None) or getattr(self.node, "value", None) or ast.Constant(None)

    @cached_property
    def writes(self) -> list[str]:
        targets = self.target.elts if isinstance(self.target, ast.Tuple) else [self.target]
        return [ast.unparse(target) for target in targets if target]

    @cached_property
    def reads(self) -> set[str]:
        return set(map(ast.unparse, names_in(self.value)))

    def calls(self, *names: str) -> ast.Call | None:
        calls = (each for each in ast.walk(self.value) if isinstance(each, ast.Call))
        return next((call for call in calls if ast.unparse(call.func).rpartition(".")[2] in names), None)

    def line(self, part: ast.expr | None = None) -> Line:
        if part is None or part.lineno != part.end_lineno:
            return line_at(self.file, self.node.lineno)
        text = linecache.getline(self.file, part.lineno).encode()  # the parser counts bytes
        start, end = (len(text[:column].decode()) for column in (part.col_offset, part.end_col_offset))
        return line_at(self.file, part.lineno, (start, end))

    def rewritten(self, part: ast.expr, new: str) -> str:
        """Its line, with a part replaced and without a comment."""
        line = self.line(part)
        if not line.span:
            return f"replace {ast.unparse(part)} by {new}"
        return (line.text[: line.span[0]] + new + line.text[line.span[1] :].partition("  #")[0]).strip()


def statements_of(file: str) -> Iterator[Statement]:
    def walk(node: ast.AST, scope: ast.AST, conditions: tuple[Statement, ...]) -> Iterator[Statement]:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.FunctionDef):
                yield from walk(child, child, ())
            elif isinstance(child, ast.stmt):
                yield (statement := Statement(file, child, scope, conditions))
                yield from walk(child, scope, (*conditions, statement) if isinstance(child, ast.If) else conditions)

    with contextlib.suppress(SyntaxError):
        tree = ast.parse("".join(linecache.getlines(file)))
        yield from walk(tree, tree, ())


class Source:
    """The statements that ran, and their roles."""

    def __init__(self, lines: Iterable[tuple[str, int]], table: str) -> None:
        ran = dict.fromkeys(lines)
        self.all = [each for file in dict.fromkeys(file for file, _ in ran) for each in statements_of(file)]
        self.ran = [each for each in self.all if (each.file, each.node.lineno) in ran]
        self.table = table

    def in_scope_of(self, statement: Statement | None) -> list[Statement]:
        return [each for each in self.ran if statement and each.scope is statement.scope]

    def is_update(self, statement: Statement) -> bool:
        table, indices = indexing(statement.target) if statement.target else ("", [])
        if not indices or table.rpartition(".")[2] != self.table:
            return False
        computed = any(isinstance(each, ast.BinOp) for each in ast.walk(statement.value))
        return computed or isinstance(statement.node, ast.AugAssign) or isinstance(statement.value, ast.Name)

    @cached_property
    def update(self) -> Statement | None:
        updates = [each for each in self.ran if self.is_update(each)]
        return max(updates, key=lambda each: len(each.reads), default=None)

    @cached_property
    def step(self) -> Statement | None:
        steps = [each for each in self.ran if each.calls("step") and len(each.writes) > 2]
        return min(steps, key=lambda each: not self.update or each.scope is not self.update.scope, default=None)

    @cached_property
    def feeding(self) -> list[Statement]:
        """The update, and the assignments in its function from which it is computed."""
        found = [self.update] if self.update else []
        for statement in found:
            found += [
                each
                for each in self.in_scope_of(self.update)
                if isinstance(each.node, ASSIGNMENTS) and statement.reads & set(each.writes)
                if each not in found and not each.calls("step", "reset")
            ]
        return found

    @cached_property
    def bootstrap(self) -> tuple[Statement, ast.expr, list[ast.expr]] | None:
        """Where the next state's row is read: the statement, the expression for X, and its indices."""
        if not (self.update and self.update.target):
            return None
        table, (state, *_) = indexing(self.update.target)
        for statement in self.feeding:
            for node in ast.walk(statement.value):
                reduces = isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("max", "min", "mean"))
                rows = [*node.args[:1], getattr(node.func, "value", node)] if isinstance(node, ast.Call) else [node]
                for name, indices in map(indexing, rows if reduces or isinstance(node, ast.Subscript) else []):
                    if name == table and indices and ast.unparse(indices[0]) != ast.unparse(state):
                        return statement, node, indices  # type: ignore[return-value]
        return None

    @cached_property
    def loop_names(self) -> dict[str, str]:
        """What the loop that calls `step` calls things."""
        names = {}
        if self.step and (call := self.step.calls("step")):
            names = dict(zip(("next_state", "reward", "terminated", "truncated"), self.step.writes, strict=False))
            names["action"] = ast.unparse(call.args[0]) if call.args else "_"
            resets = [each for each in self.in_scope_of(self.step) if each.calls("reset") and each.writes]
            names["state"] = resets[0].writes[0] if resets else "_"
        return {role: name for role, name in names.items() if name[0] not in "_*"}

    @cached_property
    def names(self) -> dict[str, str]:
        """What the update calls things."""
        roles = ("state", "action", "reward", "next_state", "next_action", "terminated", "truncated")
        names = {role: role for role in roles} | {"Q": self.table} | self.loop_names
        if self.update and self.update.target:
            names["Q"], indices = indexing(self.update.target)
            names |= dict(zip(("state", "action"), map(ast.unparse, indices), strict=False))
        if self.bootstrap:
            names["next_state"] = ast.unparse(self.bootstrap[2][0])
        used = sorted({name for each in self.feeding for name in each.reads})
        for role, pattern in ("alpha", STEP_SIZE), ("gamma", DISCOUNT):
            names[role] = next((name for name in used if re.fullmatch(pattern, name, re.I)), role)
        for each in self.in_scope_of(self.step):
            if names["action"] in each.writes and isinstance(each.value, ast.Name | ast.Tuple):
                values = each.value.elts if isinstance(each.value, ast.Tuple) else [each.value]
                names["next_action"] = ast.unparse(dict(zip(each.writes, values, strict=False))[names["action"]])
        if self.bootstrap and len(indices := self.bootstrap[2]) == 2 and isinstance(indices[1], ast.Name):
            names["next_action"] = indices[1].id if indices[1].id != names["action"] else names["next_action"]
        return names
