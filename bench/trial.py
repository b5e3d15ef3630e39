# SPDX-License-Identifier: BSD-2-Clause
"""Runs one benchmark program once, in a fabric of its own."""

import json
import os
import shlex
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from rows import VETH, Limit, NcclRace, Race

SCRIPTS = Path(__file__).resolve().parent.parent / "scripts"
GRACE_SECONDS = 30
LIMIT_SECONDS = 120


class TrialFailed(Exception):
    pass


@dataclass(frozen=True)
class Trial:
    result: dict[str, float]  # what the program printed
    counters: Counter[str]  # uet's, summed over the ranks


def run_nccl_race(race: NcclRace, transport: str, seconds: float) -> Trial:
    network, _, tuned = transport.partition("-")
    settings = "NCCL_SOCKET_NTHREADS=1 NCCL_NSOCKS_PERTHREAD=16" if tuned else ""
    job = (
        f"{settings} MPI_TIMEOUT={2 * seconds + GRACE_SECONDS}"
        f" nccl_pair {network} --seconds {seconds} {shlex.quote(race.work)}"
    )
    return run_job(f"{race.fabric}\n{job}", transport)[0]


def run_race(race: Race, transport: str, seconds: float) -> Trial:
    if isinstance(race, NcclRace):
        return run_nccl_race(race, transport, seconds)
    setting, program = "", f"mpibench --seconds {seconds} {shlex.quote(race.work)}"
    launch = '"$UET_SOURCE/scripts/lib/pin-rank"'
    if transport == "plain":
        transport, setting = "uet", "unset FI_UET_KEY_FILE;"
    elif transport == "tls":
        transport, program = "btl", f"tls {seconds} {shlex.join(race.work.split(':'))}"
    if race.wrapper and transport == "uet":
        launch = f'"$UET_SOURCE"/bench/{race.wrapper} {launch}'
    job = (
        f"{setting} MPI_TIMEOUT={2 * seconds + GRACE_SECONDS}"
        f' fabric_mpirun {transport} {race.ranks} {launch} "$UET_BUILD"/bench/{program}'
    )
    return run_job(f"{race.fabric}\n{job}", transport)[0]


def run_limit(limit: Limit) -> Trial:
    program = f'"$UET_BUILD"/bench/{limit.program}'
    if limit.ranks:
        job = f"mpi_run uet lo {limit.ranks} {program}"
        return run_job(f"ulimit -n 1024\n{job}", "uet")[0]
    job = f"fabric_on h0 timeout {LIMIT_SECONDS} {program}"
    return run_job(f"{VETH}\nFI_PROVIDER=uet FI_UET_IFACE=nic {job}", "uet")[0]


def run_job(code: str, transport: str) -> list[Trial]:
    """Runs shell code in scripts/fabric; each line of JSON that it prints is a trial."""
    libraries = '. "$UET_SOURCE/bench/pairs.sh"; . "$UET_SOURCE/scripts/lib/stacks.sh"'
    with tempfile.TemporaryDirectory() as stats:
        job = subprocess.run(
            [SCRIPTS / "fabric", "-c", f"{libraries}\n{code}"],
            env=os.environ | {"FI_UET_STATS_FILE": f"{stats}/%h.%p"},
            capture_output=True,
            text=True,
        )
        counters = _sum_counters(Path(stats))
    results = [json.loads(line) for line in job.stdout.splitlines() if line.startswith("{")]
    if job.returncode or not results:
        raise TrialFailed(f"{transport} ended with {job.returncode}\n{job.stdout}{job.stderr}")
    moved = sum(result["bytes"] for result in results) if transport == "uet" else 0
    if transport == "uet" and counters["rx_bytes"] < max(moved, 1):
        raise TrialFailed(f"uet carried {counters['rx_bytes']} of {moved} bytes")
    return [Trial(result, counters) for result in results]


def _sum_counters(directory: Path) -> Counter[str]:
    total: Counter[str] = Counter()
    for path in directory.iterdir():
        stats = json.loads(path.read_text())
        total.update({name: value for name, value in stats.items() if isinstance(value, int)})
    return total
