import json

import pytest
from click.testing import CliRunner

from agent import config, times
from agent.cli.models import command
from agent.detect import model as flow_model
from agent.errors import UserError
from agent.gateway import Gateway
from agent.models.bundle import GRAPH, Bundle
from agent.models.signing import sign, write_key_pair
from agent.store import audit, labels, revisions
from tests.agent.models.samples import altered, blind_to_cold_restarts, window

LATER = times.now() + 2 * times.DAY


class Site:
    def __init__(self, folder):
        self.file = folder / "dnpwatch.toml"
        self.keys = {
            name: write_key_pair(folder / name, folder / f"{name}.pub") for name in ("global", "site", "other")
        }
        self.gateway = None
        self.start()

    def start(self, settings=""):
        if self.gateway:
            self.gateway.close()
        keys = 'coordinator_key = "global.pub"\nsite_key = "site.pub"'
        self.file.write_text(f'[store]\nfolder = "state"\n[models]\n{keys}\n{settings}')
        self.gateway = Gateway(config.load(self.file))
        self.models = self.gateway.models

    def offer(self, signer, version=1, make=altered, **changes):
        bundle = make(version=version, description=signer, **changes)
        return self.models.offer(sign(bundle, self.keys[signer]).to_bytes(), "tester")

    def activate(self, *arguments, **changes):
        return self.models.promote(self.offer(*arguments, **changes).id, "admin")

    def label(self, label, example):
        with self.gateway.store.write() as db:
            labels.add(db, labels.Label(task="flow", label=label, who="op", time=1, about="", examples=[example]))

    def states(self):
        return [(entry.state, entry.origin, entry.version) for entry in self.models.entries("flow")]

    def actions(self):
        with self.gateway.store.read() as db:
            return [entry.action for entry in reversed(audit.page(db))]


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    yield site
    site.gateway.close()


def test_a_bundle_waits_in_shadow_until_promoted_and_stays_over_a_restart(site):
    entry = site.offer("global", 5)
    site.models.tick(LATER)
    assert site.models.active("flow") == Bundle.shipped("flow")
    site.models.promote(entry.id, "admin")
    site.start()
    assert site.models.active("flow").manifest.version == 5
    assert site.actions() == ["model.install", "model.promote"]
    with site.gateway.store.read() as db:
        assert revisions.current(db)["models"] == 2


@pytest.mark.parametrize(
    ("signer", "changes", "cause"),
    [
        ("other", {"version": 9}, "signed by neither"),
        ("global", {"version": 4}, "not newer than version 5"),
        ("global", {"version": 5, "created": 1}, "not newer than version 5"),
        ("global", {"version": 9, "schema_version": 99}, "version 99 of the features"),
        ("global", {"version": 9, "files": {GRAPH: b"no graph"}}, "cannot load"),
    ],
)
def test_a_bad_or_older_bundle_is_refused_and_changes_nothing(site, signer, changes, cause):
    site.activate("global", 5)
    before = site.states()
    with pytest.raises(UserError, match=cause):
        site.offer(signer, **changes)
    assert site.states() == before
    assert site.actions()[-1] == "model.refuse"
    assert site.offer("global", 6).state == "shadow"


def test_an_unsigned_bundle_is_refused(site):
    with pytest.raises(UserError, match="not signed"):
        site.models.offer(altered().to_bytes(), "tester")


def test_versions_rise_for_each_signer_and_outlive_the_bundle(site):
    site.models.discard(site.offer("global", 5).id, "admin")
    assert site.offer("site", 1).origin == "site"
    with pytest.raises(UserError, match="not newer"):
        site.offer("global", 5)


def test_a_second_delivery_is_no_error(site):
    assert site.offer("global") == site.offer("global")


def test_the_shadow_run_records_where_verdicts_differ(site):
    site.offer("global", make=blind_to_cold_restarts)
    for _ in range(2):
        site.models.observe("flow", [window(), window(cold_restarts=1), window(warm_restarts=1)])
    _, entry = site.models.entries("flow")
    assert (entry.compared, entry.differing, entry.changes) == (6, 2, {"COLD_RESTART>NORMAL": 2})
    assert entry.differences[0].subject == "192.0.2.1 to 192.0.2.3/4"


def test_a_policy_bundle_takes_the_same_way(site):
    entry = site.offer("site", bundle=Bundle.shipped("policy"))
    site.models.observe("policy", ["Only operators may open a breaker."])
    assert site.models.promote(entry.id, "admin").compared == 1
    assert (site.models.active_entry("policy").origin, site.models.active_entry("flow").origin) == ("site", "shipped")


def test_rollbacks_go_back_in_turn_and_can_be_undone(site):
    site.activate("global", 1)
    second = site.activate("global", 2)
    assert site.models.rollback("flow", "admin").version == 1
    assert site.models.promote(second.id, "admin").version == 2
    site.models.rollback("flow", "admin")
    assert site.models.rollback("flow", "admin").origin == "shipped"
    with pytest.raises(UserError, match="none before it"):
        site.models.rollback("flow", "admin")


def test_only_a_few_earlier_bundles_are_kept(site):
    for version in range(1, 7):
        site.activate("global", version)
    assert [version for _, origin, version in site.states() if origin == "global"] == [6, 5, 4, 3]


def test_a_global_bundle_never_displaces_a_better_site_model(site):
    site.start("auto_promote = true\nshadow_hours = 0")
    site.label("COLD_RESTART", window(cold_restarts=1))
    assert site.offer("site").state == "active"
    entry = site.offer("global", make=blind_to_cold_restarts)
    assert (entry.state, entry.hold[:10]) == ("shadow", "It gets 0%")
    with pytest.raises(UserError, match="active model 100%"):
        site.models.promote(entry.id, "admin")


def test_a_global_bundle_displaces_a_site_model_by_itself_only_once_labels_favour_it(site):
    site.start("auto_promote = true\nshadow_hours = 0")
    site.offer("site", make=blind_to_cold_restarts)
    assert site.offer("global").state == "shadow"
    site.label("COLD_RESTART", window(cold_restarts=1))
    site.models.tick(LATER)
    assert site.states()[0] == ("active", "global", 1)


def test_automatic_promotion_waits_out_the_shadow_period_however_often_bundles_come(site):
    site.start("auto_promote = true")
    first, *_ = [site.offer("global", version) for version in (1, 2, 3)]
    assert site.states()[1:] == [("shadow", "global", 1), ("shadow", "global", 3)]
    site.models.tick(first.installed + times.DAY)
    assert site.states()[:2] == [("active", "global", 1), ("shadow", "global", 3)]


def test_a_model_that_changes_many_verdicts_waits_for_an_admin(site):
    site.start("auto_promote = true")
    entry = site.offer("global", make=blind_to_cold_restarts)
    site.models.observe("flow", [window(cold_restarts=1)] * 100)
    site.models.tick(LATER)
    assert "changes over 10%" in site.models.entries("flow")[1].hold
    assert site.models.promote(entry.id, "admin").state == "active"


def test_what_was_rolled_back_does_not_return_by_itself(site):
    site.start("auto_promote = true\nshadow_hours = 0")
    site.offer("global")
    site.models.rollback("flow", "admin")
    site.offer("global")
    site.models.tick(LATER)
    assert site.states()[0][:2] == ("active", "shipped")


def test_a_model_that_an_upgrade_breaks_gives_way_to_the_shipped_one(site, monkeypatch):
    site.activate("global")
    site.start()
    monkeypatch.setattr(flow_model, "SCHEMA_VERSION", 99)
    assert site.models.active("flow") == Bundle.shipped("flow")
    assert site.actions()[-1] == "model.rollback"


def test_the_command_installs_lists_promotes_and_rolls_back(site, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(command, [*arguments, "--config", str(site.file)], catch_exceptions=False).stdout

    sign(blind_to_cold_restarts(description="\x1b[2J[red]"), site.keys["site"]).write(tmp_path / "new.bundle")
    model_id = run("install", str(tmp_path / "new.bundle")).split()[-1]
    site.models.observe("flow", [window(cold_restarts=1)])
    assert "1  COLD_RESTART becomes NORMAL" in run("list")
    assert r"\x1b[2J[red]" in run("list")
    run("promote", model_id)
    assert json.loads(run("list", "--json").splitlines()[0])["id"] == model_id
    assert "shipped flow model" in run("rollback")
    assert "discarded" in run("discard", model_id)
