"""Points each finding at the user's own line, and corrects that line where the fix is one replacement."""

import ast
import linecache
from dataclasses import replace

from rltestbed.checking.faults import BOOTSTRAPS, untested
from rltestbed.checking.result import Finding, Line
from rltestbed.checking.source import Source, Statement, line_at, names_in, statements_of

Placed = tuple[Line | None, str]  # and the corrected line, or "" for the usual advice


def place(finding: Finding, source: Source, learner: str) -> Finding:
    bootstrap = BOOTSTRAPS[learner].format(**source.names)
    if source.update and isinstance(getattr(source.update.target, "slice", None), ast.Tuple):
        bootstrap = bootstrap.replace("][", ", ")
    line, fix = _place(finding, source, learner, bootstrap)
    return replace(finding, line=line, fix=fix or finding.fix.format(bootstrap=bootstrap, **source.names))


def _place(finding: Finding, source: Source, learner: str, bootstrap: str) -> Placed:
    names, loop = source.names, source.in_scope_of(source.step)
    match finding.name:
        case "chooses_from_old_state":
            return _choice(source)
        case "next_action_redrawn":
            draws = [each for each in loop if source.loop_names.get("action") in each.writes]
            return _first([each for each in draws[::-1] if isinstance(each.value, ast.Call | ast.IfExp)]), ""
        case "other_learner" | "old_action_in_target" | "argmax_in_target" if source.bootstrap:
            statement, part, _ = source.bootstrap
            fix = statement.rewritten(part, bootstrap)
            if not isinstance(part, ast.Call | ast.Subscript) or "Expected SARSA," in finding.title:
                return statement.line(), ""
            if learner == "sarsa" and not any(names["next_action"] in each.writes for each in source.ran):
                fix += f"\nchoose {names['next_action']} before this line, and take it in the next step"
            return statement.line(part), fix
        case "bootstraps_past_end" | "relies_on_terminal_row" if source.bootstrap:
            statement, part, _ = source.bootstrap
            line = statement.line(part)
            if learner == "expected_sarsa" or not line.span:
                return statement.line(), ""
            fix = statement.rewritten(part, f"{line.text[slice(*line.span)]} * (not {names['terminated']})")
            if source.step and statement.scope is not source.step.scope:
                fix += f"\nand pass {names['terminated']} to this function"
            return line, fix
        case "cut_off_as_end":
            return _end_test(source)
        case "skips_last_update":
            return _first(
                [test for each in loop if isinstance(each.node, ast.Break) for test in each.conditions[-1:]]
            ), ""
        case "integer_table" | "shared_rows":
            made = [each for each in source.ran if source.table in [name.rpartition(".")[2] for name in each.writes]]
            return _first([each for each in source.feeding if each.calls("round", "int")] + made), ""
        case "first_index_ties":
            return _first([each for each in source.ran if each.calls("argmax", "index", "idxmax")]), ""
        case "never_explores":
            return None, ""
    if finding.name in ("ignores_cut_off", "state_not_advanced") or finding.found == "another env.step()":
        return _first([source.step]), ""
    return (None if finding.level == "untested" else _first([source.update])), ""


def _first(statements: list) -> Line | None:
    return statements[0].line() if statements and statements[0] else None


def _choice(source: Source) -> Placed:
    """An action is computed from the old state after the step, before the state moves on."""
    names = source.names | source.loop_names
    for each in source.in_scope_of(source.step):
        if source.step and each.node.lineno > source.step.node.lineno:
            if names["state"] in each.writes:
                break
            if {names["action"], names["next_action"]} & set(each.writes):
                for part in names_in(each.value):
                    if ast.unparse(part) == names["state"]:
                        return each.line(part), each.rewritten(part, names["next_state"])
    return _first([source.step]), ""


def _end_test(source: Source) -> Placed:
    """Where `terminated or truncated`, or a name for it, decides the target or is handed to the update."""
    truncated, terminated = source.names["truncated"], source.names["terminated"]
    uses = [each for each in source.in_scope_of(source.step) if truncated in each.reads]
    flags = {each.writes[0] for each in uses if len(each.writes) == 1 and not each.calls("step")}
    flags -= {name for each in source.feeding for name in each.writes if not isinstance(each.value, ast.BoolOp)}
    deciding = [each for statement in source.feeding for each in (statement, *statement.conditions)]
    if source.update and isinstance(scope := source.update.scope, ast.FunctionDef):
        deciding = [each for each in source.in_scope_of(source.step) if each.calls(scope.name)] + deciding
    for each in deciding:
        for part in ast.walk(each.value):
            either = isinstance(part, ast.BoolOp) and {*map(ast.unparse, part.values)} == {terminated, truncated}
            if isinstance(part, ast.expr) and (either or ast.unparse(part) in flags) and not flags & set(each.writes):
                leaves = any(isinstance(node, ast.Break) for node in ast.walk(each.node))
                return each.line(part), "" if leaves else each.rewritten(part, terminated)
    return _first([source.update]), ""


def changed_reward(source: Source) -> Statement | None:
    """Where the loop shapes or scales the reward."""
    reward = source.loop_names.get("reward")
    changes = [each for each in source.in_scope_of(source.step) if reward in each.writes and each is not source.step]
    return next((each for each in changes if source.table not in each.reads), None)


def old_gym(stack: list[tuple[str, int]]) -> list[Finding]:
    """The lines to change, if code that crashed is written for the API of gym before 0.26."""
    for file, number in stack[::-1]:
        statements = list(statements_of(file))
        near = [each for each in statements if _encloses(each.scope, number)]
        resets = [each for each in near if each.calls("reset") is each.value and len(each.writes) == 1]
        if steps := [each for each in near if each.calls("step") is each.value and len(each.writes) == 4]:
            resets.sort(key=lambda each: each.scope is not steps[0].scope)
            return [*map(_new_reset, resets[:1]), _new_step(steps[0])]
        if resets and f"{resets[0].writes[0]}[0]" not in "".join(linecache.getlines(file)):
            failed = [each for each in near if each.node.lineno == number]
            if any(resets[0].writes[0] in each.reads for each in failed):
                return [_new_reset(resets[0])]
    return []


def _encloses(scope: ast.AST, number: int) -> bool:
    return not isinstance(scope, ast.FunctionDef) or scope.lineno <= number <= (scope.end_lineno or 0)


def _new_reset(statement: Statement) -> Finding:
    fix = f"{statement.writes[0]}, info = {ast.unparse(statement.value)}"
    title = "this is the old gym API: Gymnasium's reset() returns the state and an info"
    return replace(untested("old_gym_api", title, fix), line=line_at(statement.file, statement.node.lineno))


def _new_step(statement: Statement) -> Finding:
    state, reward, done, info = statement.writes
    fix = f"{state}, {reward}, terminated, truncated, {info} = {ast.unparse(statement.value)}"
    fix += f"\n{done} = terminated or truncated  # for the loop; the update should use terminated"
    title = "this is the old gym API: Gymnasium's step() returns five values"
    return replace(untested("old_gym_api", title, fix), line=line_at(statement.file, statement.node.lineno))
