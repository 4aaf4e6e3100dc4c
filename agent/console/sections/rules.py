"""Access rules: the editor with its preview, approval, conflicts, and the rule file."""

from collections import defaultdict
from typing import Annotated, Any, Final

import msgspec
from fastapi import APIRouter, HTTPException, Response
from msgspec import Meta, Struct, structs

from agent.console.navigation import Entry
from agent.console.paging import Page, Paging
from agent.console.rendering import download, reply
from agent.console.visits import MAX_INTEGER, Administering, Id, Operating, Reading, Visit, found, needs
from agent.errors import UserError
from agent.policy.exchange import export_rules, import_rules
from agent.policy.preview import preview
from agent.policy.statements import Statements, source_of
from agent.rules.enforcement import RuleSet
from agent.rules.file import MAX_BYTES
from agent.rules.rule import PROTOCOLS, Rule, Source
from agent.rules.scope import Action
from agent.store import Connection, documents, rules
from agent.store.tokens import Permission

ENTRIES: Final = [
    Entry(order=71, group="Policy", title="Access rules", path="/rules", icon="shield", key="r", waiting=rules.waiting)
]
router = APIRouter()

_Number = Annotated[int, Meta(ge=1, le=MAX_INTEGER)]
_NAME_LISTS: Final = ("subjects", "resources", "except_resources")


class Proposal(Struct, forbid_unknown_fields=True):
    rule: Rule
    sentence: _Number | None = None  # the statement that it enforces
    replaces: _Number | None = None
    approve: bool = False


class Approval(Struct, forbid_unknown_fields=True):
    ids: list[_Number]


class _Editing(Struct):
    replaces: _Number | None = None


@router.get("/rules")
def rules_page(visit: Reading) -> Response:
    with visit.store.read() as db:
        view = Statements(db)
        outdated = view.outdated()
    overruled_by = defaultdict(list)
    for conflict in _rule_set(visit, view).conflicts():
        overruled_by[conflict.permitting].append(conflict.denying)
    listed = sorted(view.entries, key=lambda entry: entry.state == "approved")
    page = Page.cut(visit.asked(Paging), listed)
    return visit.page("rules.html", page=page, view=view, outdated=outdated, overruled_by=overruled_by)


@router.get("/rules/new")
def new_rule_page(visit: Reading) -> Response:
    with visit.store.read() as db:
        context = _editor(visit, db, Rule(), None)
    return visit.page("rule.html", statement=None, source=None, **context)


@router.get("/rules/{rule_id}")
def rule_page(visit: Reading, rule_id: Id) -> Response:
    with visit.store.read() as db:
        entry = found(rules.get(db, rule_id), "such rule")
        context = _editor(visit, db, entry.rule, entry)
    return visit.page("rule.html", statement=None, source=entry.rule.source, **context)


@router.get("/sentences/{sentence_id}")
def sentence_page(visit: Reading, sentence_id: Id) -> Response:
    replaces = visit.asked(_Editing).replaces
    with visit.store.read() as db:
        version, passage = found(documents.locate(db, sentence_id), "such sentence")
        view = Statements(db)
        statement = view.one(version, passage)
        context = _editor(visit, db, statement.draft or Rule(), rules.standing(db, replaces) if replaces else None)
    source, dismissed = source_of(version, passage), passage.text in view.unobservable
    return visit.page("rule.html", statement=statement, source=source, version=version, dismissed=dismissed, **context)


@router.get("/api/v1/rules")
def list_rules(visit: Reading) -> Response:
    with visit.store.read() as db:
        view = Statements(db)
    return reply({"items": view.entries, "conflicts": _rule_set(visit, view).conflicts()})


@router.post("/api/v1/rules/preview")
def preview_rule(visit: Operating) -> Response:
    proposal = visit.sent(Proposal)
    with visit.store.read() as db:
        return reply(preview(db, proposal.rule, visit.clock.zone.key, proposal.replaces))


@router.post("/api/v1/rules")
def propose_rule(visit: Operating) -> Response:
    proposal = visit.sent(Proposal)
    if proposal.approve and not visit.may(Permission.ADMINISTER):
        raise HTTPException(403, "Only an admin approves a rule. Propose it instead.")
    with visit.store.write() as db:
        old = rules.standing(db, proposal.replaces) if proposal.replaces else None
        rule = structs.replace(proposal.rule, source=_source(db, proposal, old))
        (rule_id,) = rules.propose(db, [rule], visit.who)
        if proposal.approve:
            rules.approve(db, [rule_id], visit.who)
        if old and old.id != rule_id and (proposal.approve or old.state == "proposed"):
            rules.withdraw(db, old.id, visit.who)
        return reply(rules.get(db, rule_id), 201)


@router.post("/api/v1/rules/approve")
def approve_rules(visit: Administering) -> Response:
    approval = visit.sent(Approval)
    with visit.store.write() as db:
        rules.approve(db, approval.ids, visit.who)
    return reply()


@router.delete("/api/v1/rules/{rule_id}")
def withdraw_rule(visit: Operating, rule_id: Id) -> Response:
    with visit.store.write() as db:
        if found(rules.get(db, rule_id), "such rule").state == "approved" and not visit.may(Permission.ADMINISTER):
            raise HTTPException(403, "Only an admin withdraws an approved rule.")
        rules.withdraw(db, rule_id, visit.who)
    return reply()


@router.get("/api/v1/rules.toml")
def export_rule_file(visit: Reading) -> Response:
    with visit.store.read() as db:
        return download("rules.toml", "application/toml", export_rules(db, visit.clock.zone.key).encode())


@router.post("/api/v1/rules/import")
def import_rule_file(visit: Annotated[Visit, needs(Permission.OPERATE, max_body=MAX_BYTES)]) -> Response:
    with visit.store.write() as db:
        ids = import_rules(db, visit.body, visit.query.get("filename", "The file"), visit.clock.zone.key, visit.who)
    return reply({"ids": ids})


def _rule_set(visit: Visit, view: Statements) -> RuleSet:
    return RuleSet({entry.id: entry.rule for entry in view.entries}, view.directory, visit.clock.zone.key)


def _source(db: Connection, proposal: Proposal, old: rules.Entry | None) -> Source | None:
    if proposal.sentence:
        return source_of(*found(documents.locate(db, proposal.sentence), "such sentence"))
    return proposal.rule.source or (old.rule.source if old else None)


def _editor(visit: Visit, db: Connection, rule: Rule, entry: rules.Entry | None) -> dict[str, Any]:
    """The form comes back in the query, so that the page previews exactly the rule that its button approves."""
    is_edited = "edited" in visit.query
    if is_edited:
        rule = _from_form(visit)
    result, problem = None, ""
    try:
        result = preview(db, rule, visit.clock.zone.key, entry.id if entry else None)
    except UserError as error:
        problem = str(error) if is_edited or not rule.blanks else ""
    return {
        "rule": result.rule if result else rule,
        "entry": entry,
        "edited": is_edited,
        "preview": result,
        "problem": problem,
        "known_names": rules.directory(db).names,
        "actions": [action.value for action in Action],
        "protocols": PROTOCOLS,
    }


def _from_form(visit: Visit) -> Rule:
    fields: dict[str, object] = {name: visit.query.get(name) for name in ("effect", "points", "hours")}
    fields |= {name: [term for term in visit.query.get(name, "").split(",") if term.strip()] for name in _NAME_LISTS}
    try:
        return msgspec.convert(fields | {"actions": visit.request.query_params.getlist("actions")}, Rule)
    except msgspec.ValidationError as error:
        raise UserError(f"The query cannot be read: {error}.") from None
