"""Python's statements. Every call is inlined, for the values that it is given."""

import ast
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import Any

from rltestbed.compiler.built_in.arithmetic import apply, both, cast, is_number, kind_of, lane_numbers, negation
from rltestbed.compiler.built_in.code import Code, Number
from rltestbed.compiler.built_in.control import RESULT, Variables, branch, repeat
from rltestbed.compiler.built_in.expressions import Expressions
from rltestbed.compiler.built_in.group import Group
from rltestbed.compiler.built_in.turns import in_turns, lane_by_lane
from rltestbed.core.instructions import ONE_BY_ONE, SELDOM_CALLED, across, groups

LIVE, RETURNED, COUNTER = "<live>", "<returned>", "<counter>"  # live is neither returned nor broken out of a loop
GOING_ON = {LIVE: True, RETURNED: False}
MOST_TURNS, MOST_INSTRUCTIONS = 16, 400  # of a loop that is unrolled
FEW_TURNS = 4  # are unrolled however long they are
Step = Callable[[], None]


@cache
def _definitions(file: str) -> dict[int, ast.FunctionDef]:
    nodes = [node for node in ast.walk(ast.parse(Path(file).read_bytes())) if isinstance(node, ast.FunctionDef)]
    return {min([node.lineno, *(each.lineno for each in node.decorator_list)]): node for node in nodes}


def result_of(code: Code, function: FunctionType, arguments: Sequence) -> Any:
    """Inline a call, and return its value."""
    source, defaults = function.__code__, function.__defaults__ or ()
    arguments = [*arguments, *defaults[len(defaults) + len(arguments) - source.co_argcount :]]
    call = Call(code, function, dict(zip(source.co_varnames[: source.co_argcount], arguments, strict=True)) | GOING_ON)
    call.block(_definitions(source.co_filename)[source.co_firstlineno].body)
    return call.variables.get(RESULT)


def _out_of_line(code: Code, function: FunctionType, arguments: list[Number]) -> Number:
    """For a function from numbers to a float."""
    if (name := f"{function.__module__}.{function.__qualname__}") not in code.module:
        own, parameters = Code(code.module), [Number(f"%a{i}", each.kind) for i, each in enumerate(arguments)]
        own.effect(f"ret {cast(own, result_of(own, function, parameters), float)}")
        code.module[name] = own.text(f"double @{name}({', '.join(map(str, parameters))}) noinline cold")
    return lane_by_lane(code, name, float, *arguments)


class Call(Expressions):
    """The statements of one call of one function."""

    def inlined(self, function: FunctionType, arguments: list) -> Any:
        if function in SELDOM_CALLED and all(isinstance(each, Number) for each in arguments):
            return _out_of_line(self.code, function, arguments)
        if function in ONE_BY_ONE and self.code.lanes > 1:
            return in_turns(self.code, partial(result_of, self.code, function), tuple(arguments))
        return result_of(self.code, function, arguments)

    def block(self, nodes: list[ast.stmt]) -> None:
        self.in_order(iter([partial(self.statement, node) for node in nodes]))

    def in_order(self, steps: Iterator[Step]) -> None:
        """After a `return` or a `break`, the rest is for the lanes that took neither."""
        for step in steps:
            step()
            if self.variables[LIVE] is not True:
                self.branch(self.variables[LIVE], partial(self.in_order, steps), None)
                return

    def branch(self, test: Any, then: Step, otherwise: Step | None) -> None:
        before = self.variables
        ways = [partial(self.after, step, before | GOING_ON) if step else before.copy for step in (then, otherwise)]
        self.variables = branch(self.code, test, *ways)

    def after(self, step: Step, variables: Variables) -> Variables:
        self.variables = variables
        step()
        return self.variables

    def statement(self, node: ast.stmt) -> None:
        try:
            self._statement(node)
        except Exception as error:
            error.add_note(f"compiling {self.function.__code__.co_filename}, line {node.lineno}")
            raise

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(value):
                self.value(value)
            case ast.Assign(targets, value):
                found = self.value(value)
                for target in targets:
                    self.assign(target, found)
            case ast.AugAssign(target, symbol, value):
                self.assign(target, self.operate(symbol, self.value(target), self.value(value)))
            case ast.If(test, then, otherwise):
                self.branch(self.test(test), partial(self.block, then), partial(self.block, otherwise))
            case ast.Return(value):
                self.variables |= {LIVE: False, RETURNED: True} | ({RESULT: self.value(value)} if value else {})
            case ast.Break():
                self.variables[LIVE] = False
            case ast.While(test, body, []):
                self.loop(node, {}, partial(self.test, test), partial(self.block, body))
            case ast.For(ast.Name(name), ast.Call(function, bounds, []), _, []) if self.value(function) is groups:
                self.groups(node, name, *self.values(bounds))
            case ast.For(ast.Name(name), ast.Call(function, bounds, []), _, []) if self.value(function) is across:
                self.across(node, name, *self.values(bounds))
            case ast.For(ast.Name(name), ast.Call(function, bounds, []), _, []) if self.value(function) is range:
                first, *rest = self.values(bounds)
                self.count(node, name, *([first, *rest] if rest else [0, first]))
            case ast.For(ast.Name(name), ast.Name(members), body, []) if isinstance(self.named(members), Group):
                self.variables[name] = self.named(members)
                self.block(body)
            case _:
                raise NotImplementedError(f"built-in code cannot use {ast.unparse(node)}")

    def assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(name):
                self.variables[name] = value
            case ast.Attribute(owner, name):
                self.value(owner).set(self.code, name, value)
            case ast.Subscript(array, index):
                self.value(array).set(self.code, self.value(index), value)
            case ast.Tuple(targets):
                for each, item in zip(targets, value, strict=True):
                    self.assign(each, item)

    def count(self, node: ast.For, name: str, start: Any, stop: Any, step: int = 1) -> None:
        """A loop over a `range`. A short one with constant bounds is unrolled."""

        def turn(i: Any) -> None:
            self.variables[name] = i
            self.block(node.body)

        def counted_turn() -> None:
            i = self.variables[COUNTER]
            turn(i)
            self.variables[COUNTER] = apply(self.code, operator.add, i, step)

        def as_a_loop(first: Any) -> None:
            has_more = partial(apply, self.code, operator.lt if step > 0 else operator.gt)
            self.loop(node, {COUNTER: first}, lambda: has_more(self.variables[COUNTER], stop), counted_turn)

        def unrolled(turns: range) -> Iterator[Step]:
            before = self.code.length
            for done, i in enumerate(turns):
                if (self.code.length - before) * len(turns) > MOST_INSTRUCTIONS * done and len(turns) > FEW_TURNS:
                    yield partial(as_a_loop, i)
                    return
                yield partial(turn, i)

        if isinstance(start, Number) or isinstance(stop, Number) or len(turns := range(start, stop, step)) > MOST_TURNS:
            as_a_loop(start)
        else:
            self.in_order(unrolled(turns))
            self.variables[LIVE] = negation(self.code, self.variables[RETURNED])

    def across(self, node: ast.For, name: str, length: Any) -> None:
        """A loop along one run's rows. Each is a vector, if its length is known and small."""
        if self.code.lanes > 1 or isinstance(length, Number) or length > MOST_TURNS:
            self.count(node, name, 0, length)
        else:
            self.variables[name] = range(length)
            self.block(node.body)

    def loop(self, node: ast.For | ast.While, own: Variables, test: Callable[[], Any], body: Step) -> None:
        """A number that the loop changes may come to differ between lanes. Any other value lasts for one turn."""
        code, before, inner = self.code, self.variables, [each for part in node.body for each in ast.walk(part)]
        changed = {each.id for each in inner if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
        changed |= {LIVE} if any(isinstance(each, ast.Break) for each in inner) else set()
        changed |= {LIVE, RETURNED} if any(isinstance(each, ast.Return) for each in inner) else set()
        changed -= {each.target.id for each in inner if isinstance(each, ast.For) and isinstance(each.target, ast.Name)}
        before = {name: x for name, x in before.items() if name not in changed or is_number(x)}
        carried = {name: cast(code, x, kind_of(x), code.lanes) for name, x in before.items() if name in changed} | own

        def goes_on(variables: Variables) -> Any:
            self.variables = before | variables
            return both(code, self.variables[LIVE], test())

        def turn(variables: Variables) -> Variables:
            after = self.after(body, {k: v for k, v in (before | variables | GOING_ON).items() if k != RESULT})
            return {name: after[name] for name in (*carried, RESULT) if name in after}

        self.variables = before | repeat(code, carried, goes_on, turn)
        self.variables |= {LIVE: negation(code, self.variables[RETURNED])} | {COUNTER: before.get(COUNTER)}

    def groups(self, node: ast.For, name: str, runs: Any, lanes: int) -> None:
        """The loop over `groups`. Within it, each run's own number is a lane of a vector."""
        code, before = self.code, self.variables

        def turn(variables: Variables) -> Variables:
            group = Group(variables[COUNTER], code.block)
            code.lanes, code.group_size, first = lanes, lanes, code.begin(code.block, remembers=False)
            if lanes > 1:
                indices = apply(code, operator.add, group.first, lane_numbers(lanes))
                code.wanted = apply(code, operator.lt, indices, runs)
            self.after(partial(self.block, node.body), before | {name: group})
            group.before.lines.append(f"br label %{first.label}")
            group.put_back(code)
            code.lanes, code.group_size, code.wanted = 1, 1, True
            return {COUNTER: apply(code, operator.add, group.first, lanes)}

        repeat(code, {COUNTER: 0}, lambda variables: apply(code, operator.lt, variables[COUNTER], runs), turn)
        self.variables = before
