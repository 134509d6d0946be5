"""Settings as YAML, with a comment on each."""

import json
from collections.abc import Mapping
from pathlib import Path

from ...components.settings import Settings
from .folder import PathName, Workspace
from .params import Params, read_yaml, validate_params

_EXAMPLE = {
    "events": ["events.csv"],
    "user_col": "user_id",
    "item_col": "item_id",
    "time_col": "time",
}


def settings(workspace: PathName | None = None) -> str:
    """Every setting, with its value in this workspace or, without one, its default."""
    params = Workspace.open(workspace).params() if workspace is not None else new_params(_EXAMPLE)
    return commented_yaml(params).lstrip()


def new_params(data: Mapping[str, object]) -> Params:
    template = read_yaml(Path(__file__).with_name("params.yaml"))
    return validate_params(template | {"data": data}, "The options do not fit")


def commented_yaml(group: Settings, *, only_chosen: bool = False, indent: str = "") -> str:
    """`only_chosen` leaves out the defaults, so that a later release can improve them."""
    lines = []
    for name, field in type(group).model_fields.items():
        value = getattr(group, name)
        if only_chosen and value == field.default:
            continue
        lines += ["\n"] * (not indent)
        lines += [f"{indent}# {field.description}\n"] * bool(field.description)
        lines.append(_entry(name, value, only_chosen, indent))
    return "".join(lines)


def _entry(name: str, value: object, only_chosen: bool, indent: str) -> str:
    deeper = indent + "  "
    if isinstance(value, Settings):
        body = commented_yaml(value, only_chosen=only_chosen, indent=deeper)
    elif isinstance(value, dict):
        body = "".join(_entry(key, one, only_chosen, deeper) for key, one in value.items())
    else:
        return f"{indent}{name}: {json.dumps(value, ensure_ascii=False)}\n"
    return f"{indent}{name}:\n{body}" if body else f"{indent}{name}: {{}}\n"
