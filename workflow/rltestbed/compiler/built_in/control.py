"""Branches and loops. Where lanes disagree, both ways are taken, each under a mask, and the results are blended."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

from rltestbed.compiler.built_in.arithmetic import (
    apply,
    both,
    cast,
    in_any_lane,
    is_number,
    kind_of,
    lanes_of,
    negation,
    select,
    widest,
)
from rltestbed.compiler.built_in.code import Block, Code, Number
from rltestbed.compiler.built_in.memory import Place
from rltestbed.compiler.built_in.objects import Array, Record

WORTH_SKIPPING = 40  # instructions. A jump over fewer would cost more, when mispredicted, than it saves
RESULT = "<result>"
Variables = dict[str, Any]


def branch(code: Code, test: Any, then: Callable[[], Variables], otherwise: Callable[[], Variables]) -> Variables:
    """Each way returns the variables as it leaves them."""
    if not isinstance(test, Number):
        return then() if test else otherwise()
    if test.lanes > 1:
        ways = _masked(code, test, then), _masked(code, negation(code, test), otherwise)
        return _merged(code, *ways, partial(select, code, test))
    start = code.block
    first, a, a_end = code.begin(start), then(), code.block
    second, b, b_end = code.begin(start), otherwise(), code.block
    start.lines.append(f"br {test}, label %{first.label}, label %{second.label}")
    variables = _join(code, start, a, a_end, b, b_end)
    for end in a_end, b_end:
        end.lines.append(f"br label %{code.block.label}")
    return variables


def _masked(code: Code, test: Number, way: Callable[[], Variables]) -> Variables:
    mask, start, size = both(code, code.mask, test), code.block, code.size
    first = code.begin(start)
    with code.masked(mask):
        variables = way()
    if code.size - size < WORTH_SKIPPING:
        start.lines.append(f"br label %{first.label}")
        return variables
    end, skip = code.block, code.begin(start)
    with code.elsewhere(start):
        code.effect(f"br {in_any_lane(code, mask)}, label %{first.label}, label %{skip.label}")
    skipped = {name: _blank(value, first.number) for name, value in variables.items()}
    variables = _join(code, start, variables, end, skipped, skip)
    for each in end, skip:
        each.lines.append(f"br label %{code.block.label}")
    code.size = size + 3
    return variables


def with_numbers(value: Any, change: Callable[[Number], Any]) -> Any:
    """The value, with this change to each number in it that is known only at run time."""
    if isinstance(value, Number):
        return change(value)
    if isinstance(value, tuple):
        return _like(value, [with_numbers(each, change) for each in value])
    if isinstance(value, Array):
        value = replace(value, shape=with_numbers(value.shape, change))
    if isinstance(value, Array | Record):
        value = replace(value, place=replace(value.place, offset=with_numbers(value.place.offset, change)))
    return value


def _blank(value: Any, since: int = 0) -> Any:
    """The value, with zeros for the numbers that were computed from block `since` on."""
    return with_numbers(value, lambda x: x.kind(0) if x.name.startswith("%v") and int(x.name[2:]) > since else x)


def _like(model: tuple, items: list) -> tuple:
    return getattr(model, "_make", tuple)(items)


def _join(code: Code, start: Block, a: Variables, a_end: Block, b: Variables, b_end: Block) -> Variables:
    joined = code.begin(start)
    joined.loaded = {
        place: x for place, x in start.loaded.items() if a_end.loaded.get(place) is x is b_end.loaded.get(place)
    }

    def phi(x: Any, y: Any) -> Number:
        kind, lanes = widest(x, y)
        with code.elsewhere(a_end):
            x = cast(code, x, kind, lanes)
        with code.elsewhere(b_end):
            y = cast(code, y, kind, lanes)
        name = code.fresh(f"phi {x.type} [{x.name}, %{a_end.label}], [{y.name}, %{b_end.label}]")
        joined.lines.insert(0, joined.lines.pop())
        return replace(x, name=name)

    return _merged(code, a, b, phi)


def _merged(code: Code, a: Variables, b: Variables, blend: Callable) -> Variables:
    """A variable that only one way sets is lost, unless it is the result."""

    def merge(x: Any, y: Any) -> Any:
        if x is y or (type(x) is type(y) and not isinstance(x, tuple) and x == y):
            return x
        if is_number(x):
            return blend(x, y)
        if isinstance(x, tuple):
            return _like(x, list(map(merge, x, y)))
        if isinstance(x, Array):
            x = replace(x, shape=merge(x.shape, y.shape))
        return x if x.place == y.place else replace(x, place=merge_places(x.place, y.place))

    def merge_places(p: Place, q: Place) -> Place:
        assert p.base == q.base, "a variable must keep to the parts of one array or record"
        path = tuple(a for a, _ in takewhile(lambda names: names[0] == names[1], zip(p.path, q.path, strict=False)))
        offset = apply(code, operator.add, merge(p.offset, q.offset), merge(p.shift, q.shift))
        return replace(p, path=path, offset=offset, shift=0, stretch=range(0))

    for one, other in (a, b), (b, a):
        if RESULT in one and RESULT not in other:
            other[RESULT] = _blank(one[RESULT])
    return {name: merge(value, b[name]) for name, value in a.items() if name in b}


def repeat(
    code: Code, carried: Variables, goes_on: Callable[[Variables], Any], body: Callable[[Variables], Variables]
) -> Variables:
    """`while goes_on(carried): carried = body(carried)`. A variable keeps the kind and the lanes that it comes with."""
    slots: dict[str, tuple[str, Number]] = {}

    def keep(variables: Variables, mask: Any) -> None:
        for name, value in variables.items():
            if name not in slots:
                model = cast(code, value, kind_of(value), code.lanes if name == RESULT else 1)
                slots[name] = code.slot(model.type), model
            slot, model = slots[name]
            assert widest(value, model) == widest(model), f"{name} changes its type in a loop"
            if model.lanes > 1 and mask is not True:
                value = select(code, mask, value, fetch(name))
            code.effect(f"store {cast(code, value, model.kind, model.lanes)}, ptr {slot}")

    def fetch(name: str) -> Number:
        slot, model = slots[name]
        return replace(model, name=code.fresh(f"load {model.type}, ptr {slot}"))

    keep(carried, True)
    start, top = code.block, code.begin(code.block, remembers=False)
    start.lines.append(f"br label %{top.label}")
    carried = {name: fetch(name) for name in carried}
    test = goes_on(carried)
    mask = both(code, code.mask, test) if lanes_of(test) > 1 else code.mask
    again, tested = cast(code, in_any_lane(code, mask) if lanes_of(test) > 1 else test, bool), code.block
    first = code.begin(tested)
    with code.masked(mask):
        keep(body(carried), test if lanes_of(test) > 1 else True)
    code.effect(f"br label %{top.label}")
    tested.lines.append(f"br {again}, label %{first.label}, label %{code.begin(tested).label}")
    code.size += WORTH_SKIPPING
    return {name: fetch(name) for name in slots}
