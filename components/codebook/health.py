"""How well a codebook is used."""

from pydantic import BaseModel


class Health(BaseModel):
    """Each list has a figure for each level."""

    usage: list[float]
    """The share of codes that some training point has."""
    perplexity: list[float]
    """How many evenly used codes would carry as much information."""
    residual_norm: list[float]
    """The mean length of what the level leaves unexplained."""
    time_dependence: list[float]
    """How often the code changes when an item is given another event's time."""
    text_dependence: list[float]
    """How often it changes when a time is given another event's item."""
    id_collisions: float
    """The share of items whose ID an earlier item has too, at the commonest moment."""
    reconstruction_error: float
    """The share of the inputs' variance that the codes lose."""
