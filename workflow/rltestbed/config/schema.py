"""A JSON Schema of the config, for completion in editors, generated from the models that validate it."""

from collections.abc import Sequence
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from rltestbed.agents.algorithm import Algorithm
from rltestbed.agents.estimator import Estimator
from rltestbed.agents.learner import Learner
from rltestbed.agents.rule import Rule
from rltestbed.config.agent_kinds import KINDS, AgentKeys
from rltestbed.config.agents import Looks
from rltestbed.config.components import built_in
from rltestbed.config.keys import ExperimentKeys
from rltestbed.config.study import StudyKeys
from rltestbed.core.settings import Component
from rltestbed.environments.environment import Environment


class _AsTyped(GenerateJsonSchema):
    """An editor reads `to: 1` as a number, where we read a name."""

    def str_schema(self, schema: Any) -> dict[str, Any]:
        return {"type": ["string", "number", "boolean"]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema() -> dict[str, Any]:
    """Plug-ins bring names and keys of their own, so an agent or environment of an unknown kind is left open."""
    models: list[Any] = [StudyKeys, ExperimentKeys, AgentKeys, Looks, Estimator, *built_in()]
    found = models_json_schema([(model, "validation") for model in models], schema_generator=_AsTyped)[1]["$defs"]
    rules, learners, algorithms, kinds = (
        [cls for cls in built_in() if issubclass(cls, base)] for base in (Rule, Learner, Algorithm, Environment)
    )

    schedule = found["Schedule"]
    schedule["properties"] = {key: _sweepable(value) for key, value in schedule["properties"].items()}
    found["Schedule"] = {"anyOf": [{"type": "number", "minimum": 0}, schedule], "description": schedule["description"]}
    keys: dict[str, Any] = {}
    for model in *rules, *learners, *algorithms, Estimator, AgentKeys, Looks:
        keys |= found.pop(model.__name__)["properties"]
    keys |= {"explore": _named(rules), "learner": _named(learners), "algorithm": _named(algorithms)}
    keys["python"] = {"type": "string", "description": "A file and a function in it, as in my_sarsa.py:train"}
    keys["step_size"] = {"anyOf": [{"$ref": "#/$defs/Schedule"}, {"const": "sample_average"}]}
    one_kind = [{"required": [kind]} for kind in KINDS]
    agent = {"type": "object", "anyOf": one_kind, "properties": {key: _sweepable(keys[key]) for key in keys}}

    cases = []
    for kind in kinds:
        own = found.pop(kind.__name__)
        own["properties"]["kind"] = True
        cases.append({"if": {"properties": {"kind": {"const": kind.name}}}, "then": own})
    environment = {"type": "object", "required": ["kind"], "properties": {"kind": _named(kinds)}, "allOf": cases}

    found["ExperimentKeys"]["properties"].update(
        environment=environment, agents={"type": "object", "additionalProperties": agent}
    )
    found["FigureKeys"] = {"anyOf": [{"type": "string"}, found["FigureKeys"]]}
    study = found.pop("StudyKeys")
    study["properties"]["experiments"]["additionalProperties"] = {"$ref": "#/$defs/ExperimentKeys"}
    about = {
        "$schema": GenerateJsonSchema.schema_dialect,
        "title": "An rltestbed study",
        "patternProperties": {"^x-": True},
    }
    return study | about | {"$defs": found}


def _named(components: Sequence[type[Component]]) -> dict[str, Any]:
    known = [{"const": cls.name, "description": (cls.__doc__ or "").splitlines()[0]} for cls in components]
    return {"anyOf": [*known, {"type": "string"}]}


def _sweepable(schema: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [schema, {"type": "array", "items": schema, "minItems": 1}]}
