"""`dnpwatch baseline`: review and edit what is usual at the site. A running daemon follows each edit."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import click
from msgspec import structs

from agent import addresses, times
from agent.cli.database import database_option, open_database, who
from agent.cli.options import config_option
from agent.cli.terminal import local_time, print_table
from agent.config import Config
from agent.errors import UserError
from agent.events import Baseline, Conversation, Host, Link
from agent.files import write_atomically
from agent.rules.scope import Action
from agent.store import Connection, Store, baseline, baseline_file, inventory
from agent.text import printable

_Command = Callable[..., None]


@click.group()
def command() -> None:
    """Review and edit the site baseline: who may talk to which outstation, and do what.

    An OUTSTATION is an IP address, or IP/LINK-ADDRESS for one of several behind it.
    """


def _on_database(*, create: bool = False) -> Callable[[_Command], _Command]:
    def decorate(function: _Command) -> _Command:
        @config_option
        @database_option
        @functools.wraps(function)
        def run(config: Config, database: Path | None, **arguments: Any) -> None:
            function(open_database(config, database, create=create), **arguments)

        return run

    return decorate


def _rights_options(function: _Command) -> _Command:
    actions = click.Choice([action.value for action in Action], case_sensitive=False)
    action = click.option("--action", "actions", multiple=True, type=actions, help="Repeat it for more.")
    point = click.option("--point", "points", multiple=True, help="Controlled points, such as 3,8-15.")
    return action(point(function))


@command.command()
@click.option("--pending", is_flag=True, help="Only what awaits review.")
@config_option
@database_option
def show(pending: bool, config: Config, database: Path | None) -> None:
    """List the links, hosts and other conversations."""
    with open_database(config, database).read() as db:
        site, names = baseline.load(db), inventory.names(db)
    when = functools.partial(local_time, zone=config.site.time_zone)
    click.echo(f"{_phase(site, when)} {len(baseline.pending(site))} of its entries await review.")
    print_table(
        ["Master", "Outstation", "Actions", "Points", "Pause", "Last seen", "State"],
        (
            [
                names.describe(link.master),
                names.describe(link.outstation, link.address),
                ", ".join(link.actions),
                addresses.ranges(link.points),
                f"{link.poll_period / times.SECOND:.1f} s" if link.poll_period else "",
                when(link.last_seen),
                _state(link),
            ]
            for link in site.links
            if not (pending and link.accepted)
        ),
    )
    print_table(
        ["Host", "MAC addresses", "Declared master"],
        ([names.describe(h.ip), ", ".join(h.macs), "yes" * h.declared_master] for h in site.hosts if not pending),
    )
    print_table(
        ["Client", "Server", "Application", "Last seen", "State"],
        (
            [
                names.describe(each.client),
                names.describe(each.server),
                each.application,
                when(each.last_seen),
                _state(each),
            ]
            for each in site.conversations
            if not (pending and each.accepted)
        ),
    )


@command.command()
@click.argument("source", required=False)
@click.argument("outstation", required=False)
@click.option("--application", help="A conversation, such as ssh, in place of DNP3.")
@click.option("--all", "everything", is_flag=True, help="All that awaits review.")
@_on_database()
def accept(store: Store, source: str | None, outstation: str | None, application: str | None, everything: bool) -> None:
    """Accept what awaits review from the host SOURCE, to any outstation or to one."""
    if everything == bool(source):
        raise click.UsageError("Name a host, or give --all.")
    with store.write() as db:
        site = baseline.load(db)
        chosen = _between(site, source, outstation, application) if source else baseline.pending(site)
        waiting = [entry for entry in chosen if not entry.accepted]
        for entry in waiting:
            baseline.accept(db, entry, who())
    _report("Accepted", waiting)


@command.command()
@click.argument("master")
@click.argument("outstation")
@_rights_options
@_on_database(create=True)
def allow(store: Store, master: str, outstation: str, actions: Sequence[str], points: Sequence[str]) -> None:
    """Let MASTER poll OUTSTATION, and take further actions. Giving a point allows controls."""
    numbers = addresses.points(points)
    ip, address = _outstation(outstation)
    with store.write() as db:
        if address is None:
            links = _links(db, master, outstation)
        else:
            new = Link(master=master, outstation=ip, address=address)
            links = [baseline.find(db, new) or new]
        for link in links:
            granted = [*link.actions, Action.READ, *actions, *[Action.CONTROL] * bool(numbers)]
            widened = structs.replace(link, actions=granted, points=[*link.points, *numbers], accepted=True)
            baseline.save(db, widened, who())
    _report("Changed", links)


@command.command()
@click.argument("master")
@click.argument("outstation", required=False)
@_rights_options
@_on_database()
def revoke(store: Store, master: str, outstation: str | None, actions: Sequence[str], points: Sequence[str]) -> None:
    """Take actions from MASTER, or points of OUTSTATION, so that they are reported again."""
    if not actions and not points:
        raise click.UsageError("Give --action or --point. To drop a whole link, use `forget`.")
    if actions and outstation:
        raise click.UsageError("An action is accepted from a host for all its outstations. Leave OUTSTATION out.")
    numbers = addresses.points(points)
    with store.write() as db:
        links = _links(db, master, outstation)
        for link in links:
            left = [action for action in link.actions if action not in actions]
            baseline.save(db, structs.replace(link, actions=left, points=list(set(link.points) - numbers)), who())
    _report("Changed", links)


@command.command()
@click.argument("ip")
@click.option("--master/--no-master", default=None, help="A redundant master: it may poll and start up any outstation.")
@click.option("--mac", "macs", multiple=True, help="A further MAC address that may use this IP address.")
@click.option("--drop-mac", "dropped", multiple=True, help="One that may no longer.")
@_on_database(create=True)
def declare(store: Store, ip: str, master: bool | None, macs: Sequence[str], dropped: Sequence[str]) -> None:
    """Declare a redundant master, or the MAC addresses of any host."""
    if master is None and not macs and not dropped:
        raise click.UsageError("Give --master, --no-master, --mac or --drop-mac.")
    gone = set(map(addresses.mac, dropped))
    with store.write() as db:
        known = baseline.find(db, Host(ip=ip)) or Host(ip=ip)
        kept = [mac for mac in known.macs if mac not in gone]
        declared = known.declared_master if master is None else master
        host = baseline.checked(Host(ip=ip, macs=[*kept, *macs], declared_master=declared))
        baseline.save(db, host, who())
    role = "a declared master" if declared else "a host"
    click.echo(f"{host.ip} is {role} with {', '.join(host.macs) or 'no MAC address yet'}.")


@command.command()
@click.argument("source")
@click.argument("outstation", required=False)
@click.option("--application", help="A conversation, such as ssh, in place of DNP3.")
@_on_database()
def forget(store: Store, source: str, outstation: str | None, application: str | None) -> None:
    """Remove what SOURCE has with OUTSTATION. With no OUTSTATION, remove the host and all its links."""
    with store.write() as db:
        site = baseline.load(db)
        whole_host = outstation is None and application is None
        chosen = (
            _involving(site, addresses.ip(source)) if whole_host else _between(site, source, outstation, application)
        )
        for entry in chosen:
            baseline.remove(db, entry, who())
    _report("Removed", chosen)


@command.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@_on_database()
def export(store: Store, file: Path | None) -> None:
    """Write the baseline as JSON, to FILE or standard output."""
    with store.read() as db:
        content = baseline_file.encode(baseline.load(db))
    if file is None:
        click.echo(content, nl=False)
    elif file.exists() and file.samefile(store.path):
        raise UserError(f"{file} is the database itself. Name another file.")
    else:
        write_atomically(file, content, 0o640)


@command.command("import")
@click.argument("file", type=click.File("rb"))
@_on_database(create=True)
def import_(store: Store, file: BinaryIO) -> None:
    """Replace the baseline with an exported FILE, or - for standard input."""
    site = baseline_file.decode(file.read(baseline_file.MAX_FILE_BYTES + 1), getattr(file, "name", "standard input"))
    with store.write() as db:
        baseline.replace(db, site, who())
    click.echo(f"Imported {baseline.summary(site)}.")


@command.command()
@click.confirmation_option(prompt="Forget all but the declared masters, and take the next traffic as normal?")
@_on_database()
def relearn(store: Store) -> None:
    """Start a new learning period. Declared masters are kept."""
    with store.write() as db:
        baseline.relearn(db, who())
    click.echo("Learning starts again with the next DNP3 packet.")


@command.command()
@_on_database()
def arm(store: Store) -> None:
    """End the learning period now."""
    with store.write() as db:
        baseline.end_learning(db, times.now(), who())
    click.echo("The baseline is armed: new masters, actions and conversations now raise alerts.")


def _phase(site: Baseline, when: Callable[[int], str]) -> str:
    if site.learning_until is None:
        return "The baseline starts learning with the first DNP3 packet."
    if site.learning_until > times.now():
        return f"The baseline is learning until {when(site.learning_until)}."
    return "The baseline is armed."


def _state(entry: Link | Conversation) -> str:
    return "accepted" if entry.accepted else "PENDING"


def _between(site: Baseline, source: str, target: str | None, application: str | None) -> list[Link | Conversation]:
    source = addresses.ip(source)
    ip, address = _outstation(target) if target else (None, None)
    found: list[Link | Conversation]
    if application:
        talks = (each for each in site.conversations if each.application == application.lower())
        found = [each for each in talks if each.client == source and ip in (None, each.server)]
    else:
        links = (link for link in site.links if link.master == source)
        found = [link for link in links if ip in (None, link.outstation) and address in (None, link.address)]
    if not found:
        what = f"{application or 'DNP3 link'} from {source} to {target or 'any outstation'}"
        raise UserError(f"The baseline has no {what}. `dnpwatch baseline show` lists what it has.")
    return found


def _links(db: Connection, master: str, outstation: str | None) -> list[Link]:
    return [entry for entry in _between(baseline.load(db), master, outstation, None) if isinstance(entry, Link)]


def _involving(site: Baseline, ip: str) -> list[baseline.Entry]:
    found: list[baseline.Entry] = [
        *(link for link in site.links if ip in (link.master, link.outstation)),
        *(host for host in site.hosts if host.ip == ip),
        *(each for each in site.conversations if ip in (each.client, each.server)),
    ]
    if not found:
        raise UserError(f"The baseline has no host {ip}. `dnpwatch baseline show` lists what it has.")
    return found


def _outstation(text: str) -> tuple[str, int | None]:
    ip, slash, address = text.partition("/")
    if slash and not (address.isdecimal() and len(address) <= 5):
        raise UserError(f"{text!r} is no outstation. Write it as 192.0.2.7, or 192.0.2.7/4 with its link address.")
    return addresses.ip(ip), addresses.link_address(int(address)) if slash else None


def _report(verb: str, entries: Sequence[baseline.Entry]) -> None:
    click.echo("\n".join(f"{verb} {printable(baseline.describe(entry))}." for entry in entries) or "Nothing to do.")
