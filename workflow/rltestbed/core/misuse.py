"""Mistakes in the use of a record, which compiled and uncompiled code refuse in the same words."""

from rltestbed.core.errors import suggest
from rltestbed.core.records import Layout


def missing(layout: Layout, name: str) -> str:
    if name in getattr(layout.owner, "model_fields", ()):
        return f"the setting '{name}' cannot be read here, as it is not a number, a list of them, text or a schedule."
    known = [*(field.name for field in layout.fields), *dict(layout.constants), *vars(layout.owner)]
    hint = suggest(name, [each for each in known if not each.startswith(("_", "model_")) and each != name])
    return f"{layout.owner.__name__} has no number or method '{name}'. {hint}"


def why_not_assignable(layout: Layout, name: str, is_fraction: bool) -> str | None:
    field = next((field for field in layout.fields if field.name == name), None)
    if layout.frozen:
        return f"'{name}' is a setting, which all runs share. Keep what changes in `per_state` or `memory`."
    if field is None:
        return f"'{name}' cannot be changed." if name in dict(layout.constants) else missing(layout, name)
    if field.kind != "number":
        return f"'{name}' is an array. Write into it, as in {name}[:] = ..."
    if is_fraction and field.item.kind != "f":
        return f"'{name}' began as a whole number, so it cannot take a fraction. Start it as 0.0 rather than 0."
    return None


def returns_nothing(owner: type, method: str) -> bool:
    """Whether the interface says so."""
    definitions = [vars(base).get(method) for base in owner.__mro__]
    return any(getattr(each, "__annotations__", {}).get("return", ...) is None for each in definitions)
