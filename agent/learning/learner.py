"""The flow model as the daemon uses it: with the site's labels on top, and a question where it is in doubt."""

from collections.abc import Sequence

from agent.detect.model import FlowModel, to_verdicts
from agent.events import Window
from agent.learning import answers
from agent.learning.head import MAX_LABELS, Head
from agent.learning.pool import Pool, Scored
from agent.learning.space import Space
from agent.store import Connection, Store, labels, questions
from agent.store.questions import FlowSubject


class Learner:
    """For one thread."""

    def __init__(self, store: Store, model: FlowModel) -> None:
        self._store = store
        self.refit(model)

    def score(self, windows: Sequence[Window]) -> Scored:
        placed = self._space.place(windows)
        probabilities, settled = self._head.apply(windows, placed)
        return Scored(windows, to_verdicts(probabilities), probabilities, settled, placed)

    def collect(self, db: Connection, scored: Scored, now: int) -> list[tuple[int, Window]]:
        """Call it once the batch is stored. Returns the id and window of each new question, which needs its packets."""
        answers.attach_late_windows(db, now)
        return self._pool.collect(db, scored, now)

    def refit(self, model: FlowModel | None = None) -> None:
        """Fits the head to the labels as they now stand, over a new model if one is given."""
        with self._store.read() as db:
            in_force = labels.in_force(db, "flow", MAX_LABELS)
            unanswered = questions.unanswered(db, "flow")
        if model is not None:
            self._space = Space(model)
            self._pool = Pool(self._space)
        self._head = Head(self._space, in_force)
        changed = [label for label in in_force if label.held != self._head.held.get(label.id, "")]
        asked = {each.id: each.subject.window for each in unanswered if isinstance(each.subject, FlowSubject)}
        settled = [key for key, done in zip(asked, self.score([*asked.values()]).settled, strict=True) if done]
        if changed or settled:
            with self._store.write() as db:
                for label in changed:
                    labels.hold(db, label, self._head.held.get(label.id, ""))
                for question_id in settled:
                    questions.withdraw(db, question_id)
