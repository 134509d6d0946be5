"""What a run or a promotion did."""

from dataclasses import dataclass, field

from ...components.check import Check
from ...components.monitoring.alarms import HealthCheck
from ...components.monitoring.drift import Drift
from ...registry.records import Decision, Version


@dataclass
class RunOutcome:
    ran: list[str] = field(default_factory=list)
    """The stages that did work, each after those that it needs."""
    registered: list[Version] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    """Of the data."""
    drift: Drift | None = None
    """From the champion's data."""
    alarms: list[HealthCheck] = field(default_factory=list)

    @property
    def is_idle(self) -> bool:
        return not (self.ran or self.registered or self.decisions)

    def summary(self) -> str:
        decided = (f"{d.model} version {d.version} was {d.outcome}" for d in self.decisions)
        return "; ".join(decided) or "nothing had changed"
