"""`dnpwatch-train site`: a site's trainer."""

from pathlib import Path

import click


@click.command()
@click.option(
    "--config",
    "path",
    type=click.Path(dir_okay=False, path_type=Path),
    default="/etc/dnpwatch-site/site.toml",
    help="The configuration file.",
)
@click.option("--check", is_flag=True, help="Try the broker and each gateway, then stop.")
def command(path: Path, check: bool) -> None:
    """Train on this site's labels whenever the coordinator calls a round.

    \b
    The configuration file:
        kit = "kit"                        # from `dnpwatch-train enroll add SITE`
        state = "/var/lib/dnpwatch-site"
        tasks = ["flow"]                   # add "policy" to federate that model too
        [[gateway]]                        # one for each gateway
        url = "https://gw1.example:8420"
        token = "..."                      # from `dnpwatch tokens add` there
        certificate = "gw1.crt"            # its console.crt
    """
    from agent.mqtt.kit import Kit
    from agent.mqtt.link import check_broker
    from trainer.federation.gateways import GatewayApi
    from trainer.federation.service import serve
    from trainer.federation.site import Site
    from trainer.federation.site_config import read_site_config
    from trainer.federation.task import load_task

    config = read_site_config(path)
    kit = Kit.load(config.kit)
    gateways = [GatewayApi(gateway.url, gateway.token, gateway.certificate) for gateway in config.gateway]
    tasks = [load_task(name) for name in sorted(config.tasks)]
    if not check:
        serve(config.state, lambda: Site(kit, config.state, tasks, gateways))
        return
    click.echo(f"{check_broker(kit)}.")
    for gateway in gateways:
        for task in tasks:
            click.echo(
                f"{gateway.name} has {len(task.read_examples(gateway.examples(task.name)))} {task.name} examples."
            )
