import json
from contextlib import closing

from agent import config
from agent.config import EveConfig, OutputsConfig
from agent.outputs.dispatch import Outputs
from agent.store import questions
from tests.agent.store.records import NOON, NORMAL, incident, window


def test_each_kind_of_event_reaches_the_eve_file(tmp_path, db):
    question = questions.ask(db, questions.add(db, questions.SentenceSubject("Secret.", "a.pdf", 0.5), 0.5, NOON), NOON)
    with closing(Outputs(config.defaults(tmp_path))) as outputs:
        outputs.windows([window()], [NORMAL])
        outputs.incident(incident(), new=True)
        outputs.incident(incident(), new=False)
        outputs.question(question)
    written = (tmp_path / "eve.json").read_text()
    assert [json.loads(line)["event_type"] for line in written.splitlines()] == [
        "flow",
        "alert",
        "incident",
        "question",
    ]
    assert "Secret" not in written


def test_a_file_that_cannot_be_written_is_reported_until_it_can(tmp_path):
    (tmp_path / "log").touch()
    settings = OutputsConfig(eve=EveConfig(path=tmp_path / "log" / "eve.json"))
    with closing(Outputs(config.defaults(tmp_path, outputs=settings))) as outputs:
        outputs.incident(incident(), new=True)
        assert "Cannot write" in outputs.problems()["eve"]
        (tmp_path / "log").unlink()
        outputs.incident(incident(), new=True)
        assert (outputs.problems(), outputs.counters()) == ({}, {"eve_written": 1, "eve_dropped": 1})
