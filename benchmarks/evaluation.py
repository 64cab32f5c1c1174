"""Time and peak memory of ten-fold evaluation with slice weights: `python benchmarks/evaluation.py DATA [CLIPS...]`.

Each size runs `nirface evaluate` as its own process, without the feature cache. The manifest repeats the clips of
DATA/ravdess with the eyes shifted a little each time, so only its cost means anything.
"""

import csv
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import click
import numpy as np
import psutil
from tabulate import tabulate

from nirface.models.datasets import load_dataset
from nirface.models.datasets.landmarks import EYE_COLUMNS


def write_manifest(path: Path, source: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    clips = load_dataset(source)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["path", "subject", "label", *EYE_COLUMNS])
        for index in islice(cycle(rng.permutation(len(clips))), count):
            clip = clips[index]
            eyes = np.mean([points[:2] for points in clip.landmarks().values()], axis=0) + rng.normal(0, 1.5, (2, 2))
            writer.writerow([clip.path, clip.subject, clip.label, *eyes.ravel()])


def measure(manifest: Path, options: list[str]) -> tuple[float, float, float]:
    """Seconds by the clock, seconds of CPU, and the peak megabytes of the process and its workers together."""
    command = [sys.executable, "-c", "from nirface.app.cli import main; main()", "evaluate", str(manifest), *options]
    start, peak, cpu = time.perf_counter(), 0, {}
    with manifest.with_suffix(".log").open("w+") as log:
        process = psutil.Popen(command, stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
                cpu |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
            time.sleep(0.1)
    if process.returncode:
        raise click.ClickException(manifest.with_suffix(".log").read_text())
    return time.perf_counter() - start, sum(cpu.values()), peak / 1e6


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("sizes", type=click.IntRange(100), nargs=-1, metavar="[CLIPS...]")
@click.option("--preset", default="default")
def main(data: Path, sizes: tuple[int, ...], preset: str) -> None:
    rows = []
    for size in sizes or (160, 1600, 16_000):
        with tempfile.TemporaryDirectory() as folder:
            manifest = Path(folder) / "clips.csv"
            write_manifest(manifest, data / "ravdess", size)
            options = ["--eyes", "first", "--weights", "slice", "--folds", "10", "--preset", preset, "--no-cache"]
            rows.append((size, *measure(manifest, options)))
    click.echo(tabulate(rows, ["clips", "seconds", "CPU seconds", "peak MB"], floatfmt=".0f"))


if __name__ == "__main__":
    main()
