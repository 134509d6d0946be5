"""A server's watch over its workspace, which goes on when no run does."""

from ...components.data.times import SECOND, now_micros
from ...components.monitoring.alarms import HealthCheck
from ..operations.alerts import Alerts
from ..operations.disk import keep_reserve
from ..operations.health import assess
from ..workspace.folder import Workspace
from .duties import Problems

CHECK_SECONDS = 10
_MAY_PASS_WITHIN = 60 * SECOND


class Monitor:
    def __init__(self, workspace: Workspace, problems: Problems) -> None:
        self.workspace, self._problems = workspace, problems
        self.alarms: list[HealthCheck] = []
        """The workspace's, as `doctor` has them."""
        self._shared, self._own = Alerts(workspace), Alerts(workspace, shared=False)
        self._since: dict[str, int] = {}

    def problems(self) -> dict[str, str]:
        """What keeps this server from its work, by subject, with each cause once."""
        serving = {alarm.name: alarm.detail for alarm in self.alarms if alarm.affects_serving}
        by_cause = {cause: name for name, cause in (serving | self._problems.current()).items()}
        return {name: cause for cause, name in by_cause.items()}

    def check(self) -> None:
        keep_reserve(self.workspace)
        self.alarms = assess(self.workspace).alarms
        is_explained = any(alarm.affects_serving for alarm in self.alarms)
        own = [
            HealthCheck(name=name, passed=False, detail=f"a server has a problem: {cause}")
            for name, cause in ({} if is_explained else self.problems()).items()
        ]
        now = now_micros()
        self._since = {one.name: self._since.get(one.name, now) for one in (*self.alarms, *own)}
        waiting = [name for name, since in self._since.items() if now - since < _MAY_PASS_WITHIN]
        self._own.post(own, waiting)
        self._shared.post(self.alarms, waiting)
