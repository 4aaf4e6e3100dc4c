"""Which model a gateway runs for each task, and how another takes its place.

An accepted bundle starts in *shadow*, where it judges the same traffic as the *active* model and only the differences
are kept. Promotion makes it active, and the model that it displaces *previous*. A rollback undoes that. Under all of
them lies the shipped model.

All state is in the store, and each change is one transaction with its audit entry. So the daemon, the console and
`dnpwatch models` can act at once, and the daemon learns of a change from the "models" revision.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Final, get_args

from msgspec import structs

from agent import times
from agent.config import Config
from agent.errors import UserError
from agent.models import shadow
from agent.models.bundle import Bundle, Task
from agent.models.shadow import Classifier, Subject
from agent.store import Connection, Store, audit, labels, models, revisions
from agent.store.models import Entry, Origin, State

TASKS: Final[tuple[Task, ...]] = get_args(Task)
ID_LENGTH: Final = 12
MAX_PREVIOUS: Final = 3  # rollbacks before the shipped model; a policy bundle takes 24 MB of the store
MAX_LABELS: Final = 1_000  # the newest, for comparing two models: a hundred days of questions
MAX_DIFFERING: Final = 0.1  # a model that changes more of the verdicts than this waits for an admin
MIN_COMPARED: Final = 100  # fewer say too little of that share
RECHECK: Final = times.HOUR  # between looks at a held model, since new labels may clear it

_SELF: Final = "dnpwatch"


class InstalledModels:
    """Safe to share between threads. Call no method inside a store transaction."""

    def __init__(self, store: Store, config: Callable[[], Config], load: Callable[[Bundle], Classifier]) -> None:
        self._store = store
        self._config = config  # a function, since a reload replaces the configuration
        self._load = load
        self._loaded: dict[str, Classifier] = {}  # the flow models of the shadow run, by id
        self._usable: set[str] = set()
        self._checked: dict[str, int] = {}

    def entries(self, task: Task | None = None) -> list[Entry]:
        """For each task the active model, then those in shadow, then those that rollbacks would bring back in turn."""
        listed = []
        with self._store.read() as db:
            for each in [task] if task else TASKS:
                active, *previous = _lineage(db, each)
                listed += [active, *models.in_state(db, each, "shadow"), *previous]
        return listed

    def active_entry(self, task: Task) -> Entry:
        with self._store.read() as db:
            return _active(db, task)

    def active(self, task: Task) -> Bundle:
        """The bundle to run. One that an upgrade has left unusable is rolled back, so that detection goes on."""
        while True:
            with self._store.read() as db:
                entry = next(iter(models.in_state(db, task, "active")), None)
                content = models.content(db, entry.id) if entry else None
            if content is None:
                return Bundle.shipped(task)
            try:
                bundle = Bundle.from_bytes(content)
                if bundle.digest not in self._usable:
                    self._load(bundle)
                    self._usable.add(bundle.digest)
                return bundle
            except UserError as error:
                self.rollback(task, _SELF, f"It cannot run: {error}")

    def offer(self, content: bytes, actor: str) -> Entry:
        """Put a bundle in shadow, or refuse it with a `UserError` and change nothing."""
        try:
            entry = self._accept(content, actor)
        except UserError as error:
            with self._store.write() as db:
                audit.record(db, actor, "model.refuse", str(error))
            raise
        self.tick(times.now())
        with self._store.read() as db:
            return models.get(db, entry.id) or entry

    def observe(self, task: Task, subjects: Sequence[Subject]) -> None:
        """Run the models in shadow, if any, on these windows or sentences."""
        with self._store.read() as db:
            candidates = models.in_state(db, task, "shadow")
        if not candidates or not subjects:
            return
        active, loaded, verdicts = self.active_entry(task), {}, {}
        for entry in (active, *candidates):
            with suppress(UserError):  # it has just gone, or cannot run; promoting it would say which
                loaded[entry.id] = self._loaded.get(entry.id) or self._classifier(entry)
                verdicts[entry.id] = loaded[entry.id](subjects)
        if task == "flow":  # windows come all day, but a policy bundle is large and a document rare
            self._loaded = loaded
        with self._store.write() as db:
            for entry in models.in_state(db, task, "shadow"):
                if {entry.id, active.id} <= verdicts.keys() and _active(db, task).id == active.id:
                    shadow.record(entry, subjects, verdicts[active.id], verdicts[entry.id])
                    models.save(db, entry)

    def promote(self, model_id: str, actor: str) -> Entry:
        """An admin's decision, which overrides any hold but one: a global model never displaces a better site model."""
        with self._store.read() as db:
            entry = _in_shadow(db, model_id)
            active = _active(db, entry.task)
        ours, theirs = self._accuracies(active, entry)
        if (active.origin, entry.origin) == ("site", "global") and ours > theirs:
            raise UserError(
                f"{_worse(ours, theirs)} Wait for the site trainer's version of it, or roll the site model back first."
            )
        return self._activate(entry, active, actor)

    def tick(self, now: int) -> None:
        """Where the gateway promotes by itself, do so for each model that has served its time in shadow and is fit."""
        settings = self._config().models
        if not settings.auto_promote:
            return
        with self._store.read() as db:
            waiting = [entry for task in TASKS for entry in models.in_state(db, task, "shadow") if not entry.withdrawn]
        for entry in waiting:
            served = now - entry.installed >= settings.shadow_hours * times.HOUR
            if served and abs(now - self._checked.get(entry.id, 0)) >= RECHECK:
                self._checked[entry.id] = now
                with suppress(UserError):  # an admin acted on it meanwhile, or it cannot run
                    self._promote_if_fit(entry)

    def rollback(self, task: Task, actor: str, why: str = "") -> Entry:
        """Bring back the model before the active one, which returns to shadow in case this was a mistake."""
        with self._store.write() as db:
            active, *previous = _lineage(db, task)
            if not previous:
                raise UserError(f"the shipped {task} model is active, and there is none before it.")
            restored = structs.replace(previous[0], state="active")
            models.save(db, restored)
            for earlier in models.in_state(db, task, "shadow"):
                if earlier.withdrawn:
                    models.remove(db, earlier)
            models.save(db, structs.replace(active, state="shadow", withdrawn=True, hold=f"Rolled back by {actor}."))
            _restart_shadow_runs(db, task)
            _changed(db, actor, "model.rollback", f"from {describe(active)} to {describe(restored)}. {why}".strip())
        return restored

    def discard(self, model_id: str, actor: str) -> Entry:
        with self._store.write() as db:
            entry = _in_shadow(db, model_id)
            models.remove(db, entry)
            _changed(db, actor, "model.discard", describe(entry))
        return entry

    def _accept(self, content: bytes, actor: str) -> Entry:
        from agent.models.pinning import identify  # imports cryptography, which only an offer needs

        bundle = Bundle.from_bytes(content)
        signer = identify(bundle, self._config())
        self._load(bundle)  # only now, so that no stranger's graph reaches the runtime
        entry = structs.replace(_entry(bundle, signer.origin, "shadow"), installed=times.now())
        with self._store.write() as db:
            if known := models.get(db, entry.id):
                return known  # a broker delivers again after each reconnection
            highest = models.highest_version(db, signer.key, entry.task)
            if highest is not None and entry.version <= highest:
                raise UserError(f"{describe(entry)} is not newer than version {highest}. Sign a higher version.")
            models.raise_version(db, signer.key, entry.task, entry.version)
            self._make_room(db, entry)
            models.add(db, entry, content)
            _changed(db, actor, "model.install", describe(entry))
        return entry

    def _make_room(self, db: Connection, newcomer: Entry) -> None:
        rivals = [entry for entry in models.in_state(db, newcomer.task, "shadow") if entry.origin == newcomer.origin]
        # The oldest may finish its time, or rounds more frequent than the shadow period would never promote anything.
        finishing = [entry for entry in rivals if not entry.hold][:1] if self._config().models.auto_promote else []
        for rival in rivals:
            if rival not in finishing:
                models.remove(db, rival)

    def _promote_if_fit(self, entry: Entry) -> None:
        active = self.active_entry(entry.task)
        hold = _hold(active, entry, *self._accuracies(active, entry))
        if not hold:
            self._activate(entry, active, _SELF)
        elif hold != entry.hold:
            with self._store.write() as db:
                models.save(db, structs.replace(_in_shadow(db, entry.id), hold=hold))
                audit.record(db, _SELF, "model.hold", f"{describe(entry)}. {hold}")

    def _activate(self, entry: Entry, displaced: Entry, actor: str) -> Entry:
        with self._store.write() as db:
            entry = _in_shadow(db, entry.id)
            active, *previous = _lineage(db, entry.task)
            if active.id != displaced.id:
                raise UserError("another model became active meanwhile. Look at the list again.")
            models.save(db, structs.replace(active, state="previous"))
            entry = structs.replace(entry, state="active", hold="", withdrawn=False)
            entry.promoted = max(times.now(), active.promoted + 1)  # orders rollbacks, even if the clock has stepped
            models.save(db, entry)
            overtaken = [
                other
                for other in models.in_state(db, entry.task, "shadow")
                if other.origin == entry.origin and other.installed < entry.installed
            ]
            for obsolete in (*previous[MAX_PREVIOUS - 1 :], *overtaken):
                models.remove(db, obsolete)
            _restart_shadow_runs(db, entry.task)
            _changed(db, actor, "model.promote", f"{describe(entry)}, in place of {describe(active)}")
        return entry

    def _accuracies(self, active: Entry, candidate: Entry) -> tuple[float, float]:
        """On this gateway's labels; a tie where it has none."""
        classify = self._classifier(candidate)
        with self._store.read() as db:
            answers = labels.in_force(db, active.task, MAX_LABELS)
        answers = [label for label in answers if label.examples and not label.held]
        if not answers:
            return 0, 0
        return shadow.accuracy(self._classifier(active), answers), shadow.accuracy(classify, answers)

    def _classifier(self, entry: Entry) -> Classifier:
        if entry.origin == "shipped":
            return self._load(Bundle.shipped(entry.task))
        with self._store.read() as db:
            content = models.content(db, _find(db, entry.id).id)
        return self._load(Bundle.from_bytes(content))


def describe(entry: Entry) -> str:
    return f"{entry.origin} {entry.task} model {entry.id} (version {entry.version})"


def _hold(active: Entry, candidate: Entry, ours: float, theirs: float) -> str:
    if ours > theirs:
        return _worse(ours, theirs)
    if (active.origin, candidate.origin) == ("site", "global") and ours == theirs:
        return "No label here shows it to be better than the site's own model."
    if candidate.compared >= MIN_COMPARED and candidate.differing > MAX_DIFFERING * candidate.compared:
        return f"It changes over {MAX_DIFFERING:.0%} of the verdicts."
    return ""


def _worse(ours: float, theirs: float) -> str:
    return f"It gets {theirs:.0%} of this gateway's labels right, and the active model {ours:.0%}."


def _lineage(db: Connection, task: Task) -> list[Entry]:
    """The active model, then each that a further rollback would bring back."""
    installed = models.in_state(db, task, "active") + models.in_state(db, task, "previous")
    installed.sort(key=lambda entry: entry.promoted, reverse=True)
    return [*installed, structs.replace(_shipped(task), state="previous" if installed else "active")]


def _active(db: Connection, task: Task) -> Entry:
    return next(iter(models.in_state(db, task, "active")), None) or _shipped(task)


def _find(db: Connection, model_id: str) -> Entry:
    if not (entry := models.get(db, model_id)):
        raise UserError(f"no installed model has the id {model_id!r}. `dnpwatch models list` shows them.")
    return entry


def _in_shadow(db: Connection, model_id: str) -> Entry:
    entry = _find(db, model_id)
    if entry.state != "shadow":
        raise UserError(f"{describe(entry)} is {entry.state}, not in shadow. A rollback brings a previous model back.")
    return entry


def _restart_shadow_runs(db: Connection, task: Task) -> None:
    for entry in models.in_state(db, task, "shadow"):
        shadow.forget(entry)
        models.save(db, entry)


def _changed(db: Connection, actor: str, action: str, detail: str) -> None:
    revisions.bump(db, "models")
    audit.record(db, actor, action, detail)


@cache
def _shipped(task: Task) -> Entry:
    return _entry(Bundle.shipped(task), "shipped", "active")


def _entry(bundle: Bundle, origin: Origin, state: State) -> Entry:
    manifest = bundle.manifest
    return Entry(
        id=bundle.digest[:ID_LENGTH],
        task=manifest.task,
        origin=origin,
        state=state,
        version=manifest.version,
        description=manifest.description,
        metrics=manifest.metrics,
        created=manifest.created,
    )
