"""The teacher's and the student's networks and schedules."""

from typing import NamedTuple

import msgspec

from trainer.policy.network import Design
from trainer.policy.training import Schedule

TEACHER_ENCODER = "google-bert/bert-base-uncased"
STUDENT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


class Recipe(NamedTuple):
    design: Design
    schedule: Schedule

    def with_head(self, head: str) -> "Recipe":
        return Recipe(msgspec.structs.replace(self.design, head=head), self.schedule)


def teacher(epochs: int, tuned_layers: int) -> Recipe:
    """The paper's, and at its learning rate for whichever of BERT's top layers are tuned."""
    return Recipe(Design(TEACHER_ENCODER, layers=12, frozen_layers=12 - tuned_layers), Schedule(epochs, 1e-5))


def student(epochs: int) -> Recipe:
    """Four of the encoder's six layers: all six do an eighth of the teacher's arithmetic, too much for a gateway."""
    return Recipe(Design(STUDENT_ENCODER, layers=4, frozen_layers=1, units=128), Schedule(epochs, 2e-4))
