"""One piece of evidence about a model or a feed."""

from pydantic import BaseModel


class Check(BaseModel):
    name: str
    passed: bool
    detail: str
