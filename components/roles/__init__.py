"""The roles that a model can fill. The layers above reach a model only through its role."""

from typing import Any

from ..kinds import Kind
from .generator import GeneratorRole
from .ranker import RankerRole
from .role import Role

ROLES: dict[Kind, Role[Any]] = {role.name: role for role in (GeneratorRole(), RankerRole())}
