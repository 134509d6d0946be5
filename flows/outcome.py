"""What a run or a promotion did."""

from dataclasses import dataclass, field

from ..registry.records import Decision, Version


@dataclass
class RunOutcome:
    ran: list[str] = field(default_factory=list)
    """The stages that did work, in order."""
    registered: list[Version] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
