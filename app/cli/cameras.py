import json
from dataclasses import asdict

import click


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def cameras(as_json: bool) -> None:
    """List the cameras on this machine, under names that survive a reboot."""
    from ...drivers.cameras.listing import find_cameras

    found = find_cameras()
    if as_json:
        click.echo(json.dumps([asdict(camera) for camera in found]))
        return
    for camera in found:
        click.echo(f"{camera.spec}\n    {camera.name}{' (likely NIR)' * camera.likely_nir}\n    {camera.details}")
    if not found:
        click.echo("No camera found. `nirface demo` needs none; a network camera is given as rtsp://...", err=True)
