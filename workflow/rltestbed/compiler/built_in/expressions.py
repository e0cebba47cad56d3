"""Python's expressions. What is constant is worked out now, and the rest is written as instructions."""

import ast
import builtins
import operator
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from rltestbed.compiler.built_in.arithmetic import apply, both, is_number, negation, truth
from rltestbed.compiler.built_in.code import Code, Number
from rltestbed.compiler.built_in.control import Variables, branch
from rltestbed.compiler.built_in.library import LIBRARY
from rltestbed.compiler.built_in.objects import Array, Record, constant_array

OPERATORS: dict[type, Callable] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


class Expressions:
    """Those of one call of one function."""

    def __init__(self, code: Code, function: FunctionType, variables: Variables) -> None:
        self.code, self.function, self.variables = code, function, variables

    def inlined(self, function: FunctionType, arguments: list) -> Any:
        raise NotImplementedError

    def value(self, node: ast.expr) -> Any:
        code = self.code
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self.named(name)
            case ast.Attribute(owner, name):
                found = self.value(owner)
                return found.get(code, name) if isinstance(found, Record) else getattr(found, name)
            case ast.Subscript(array, ast.Slice(None, stop, None)) if stop:
                return self.value(array).cut(self.value(stop))
            case ast.Subscript(array, index):
                found, place = self.value(array), self.value(index)
                return found.get(code, place) if isinstance(found, Array) else found[place]
            case ast.Tuple(items):
                return tuple(self.values(items))
            case ast.BinOp(left, symbol, right):
                return self.operate(symbol, self.value(left), self.value(right))
            case ast.UnaryOp(ast.Not(), operand):
                return negation(code, self.value(operand))
            case ast.UnaryOp(ast.USub(), operand):
                return apply(code, operator.mul, self.value(operand), -1)
            case ast.Compare(left, symbols, others):
                terms, result = self.values([left, *others]), True
                for comparison, a, b in zip(symbols, terms, terms[1:], strict=False):
                    result = both(code, result, self.operate(comparison, a, b))
                return result
            case ast.BoolOp(_, [last]):
                return self.test(last)
            case ast.BoolOp(word, [first, *rest]):
                later = partial(self.test, ast.BoolOp(word, rest))
                ways = (later, lambda: False) if isinstance(word, ast.And) else (lambda: True, later)
                return self.either(self.test(first), *ways)
            case ast.IfExp(test, then, otherwise):
                return self.either(self.test(test), partial(self.value, then), partial(self.value, otherwise))
            case ast.Call(function, arguments, []):
                return self.call(self.value(function), self.values(arguments))
        raise NotImplementedError(f"built-in code cannot use {ast.unparse(node)}")

    def values(self, nodes: list[ast.expr]) -> list:
        found: list = []
        for node in nodes:
            found += self.value(node.value) if isinstance(node, ast.Starred) else [self.value(node)]
        return found

    def test(self, node: ast.expr) -> Any:
        return truth(self.code, self.value(node))

    def named(self, name: str) -> Any:
        if name in self.function.__code__.co_varnames:
            return self.variables[name]
        found = self.function.__globals__[name] if name in self.function.__globals__ else getattr(builtins, name)
        return constant_array(self.code, found) if isinstance(found, np.ndarray) else found

    def operate(self, symbol: ast.AST, a: Any, b: Any) -> Any:
        operation = OPERATORS[type(symbol)]
        return self.call(operation, [a, b]) if operation in LIBRARY else apply(self.code, operation, a, b)

    def either(self, test: Any, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        return branch(self.code, test, lambda: {"": then()}, lambda: {"": otherwise()})[""]

    def call(self, function: Any, arguments: list) -> Any:
        if isinstance(function, partial):  # a record's method
            return self.inlined(function.func, [*function.args, *arguments])  # type: ignore[arg-type]
        if function in LIBRARY:
            if arguments and all(is_number(each) and not isinstance(each, Number) for each in arguments):
                return function(*arguments)
            return LIBRARY[function](self.code, *arguments)
        return self.inlined(function, arguments) if isinstance(function, FunctionType) else function(*arguments)
