"""What is wrong at the moment. Each problem is logged when it starts and when it ends, however often it is seen."""

import logging

log = logging.getLogger(__name__)


class Problems:
    def __init__(self) -> None:
        self.current: dict[str, str] = {}
        self._groups: dict[str, set[str]] = {}

    def set(self, part: str, problem: str) -> None:
        """An empty problem means that the part works."""
        if problem == self.current.get(part, ""):
            return
        if problem:
            self.current[part] = problem
            log.warning("%s: %s", part, problem)
        else:
            del self.current[part]
            log.info("%s: the problem is over.", part)

    def replace(self, group: str, problems: dict[str, str]) -> None:
        """Sets all of a group's problems at once: any other that it had is over."""
        for part in self._groups.get(group, set()) | problems.keys():
            self.set(part, problems.get(part, ""))
        self._groups[group] = set(problems)
