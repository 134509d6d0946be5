"""What a workspace has learned since a version was stored."""

from collections.abc import Collection, Mapping

from ..data.feedback import Feedback


class Live:
    """It is asked at each call of `answer`. As it stands, it is for a version on its own."""

    def blocked(self) -> Collection[str]:
        """The ids that no answer may hold."""
        return frozenset()

    def feedback(self, user_ids: Collection[str]) -> Mapping[str, list[Feedback] | None]:
        """The newest events of the users who have any, and None for a user who was forgotten."""
        return {}
