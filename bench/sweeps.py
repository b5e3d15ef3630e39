# SPDX-License-Identifier: BSD-2-Clause
"""What bench/survey measures: each interface that users call, over sizes and conditions."""

from dataclasses import dataclass, field

from rows import KEY, VETH

PINNED = '"$UET_SOURCE/scripts/lib/pin-rank"'
MPIBENCH = f'{PINNED} "$UET_BUILD/bench/mpibench"'
MPICH_MPIBENCH = f'{PINNED} "$UET_BUILD/bench/mpibench-mpich"'

# What Linux gives an administrator who has tuned nothing. TCP sizes its own buffers.
SMALL_BUFFERS = (
    'cp "$UET_BUILD/test/net/.libs/libshim.so" "$FABRIC_DIR"\n'
    'export LD_PRELOAD="$FABRIC_DIR/libshim.so" UET_TEST_SHIM=small-buffers'
)


@dataclass(frozen=True)
class Sweep:
    """One job for each contender, which does all the works. Commands are shell code."""

    name: str
    title: str
    works: list[str]
    contenders: dict[str, str]  # the command that starts mpibench, by name; one is "uet"
    fabric: str = VETH
    options: list[str] = field(default_factory=list)


def sizes(work: str, *each: str | int) -> list[str]:
    return [f"{work}:{size}" for size in each]


def open_mpi(*peers: str, ranks: int = 2) -> dict[str, str]:
    # Open MPI 5's large collectives can take half as long as 4.1's, on any transport.
    ours = "uet5" if {"tcp", "ucx"} & set(peers) else "uet"
    transports = {"uet": ours} | {peer: peer for peer in peers}
    return {name: f"fabric_mpirun {each} {ranks} {MPIBENCH}" for name, each in transports.items()}


def libfabric(**providers: str) -> dict[str, str]:
    interfaces = "export FI_{UET,NET,TCP,UDP,SOCKETS}_IFACE=nic"
    return {
        name: f"{interfaces} FI_PROVIDER='{provider}'; fabric_mpirun btl 2 {MPIBENCH}"
        for name, provider in {"uet": "uet", **providers}.items()
    }


TCP = ("btl", "net", "tcp", "ucx")
FASTEST_TCP = ("net", "ucx")
BRIEF = ["latency:8", "latency:16k", "rate:1000", "bandwidth:48000", "bandwidth:1M", "allreduce:4M"]
COLLECTIVE = ["allreduce:8", "allreduce:1M", "alltoall:16k", "alltoall:1M"]
ONE_SIDED = ["fetch-add:8", *sizes("put", 8, "64k", "1M"), *sizes("get", 8, "64k", "1M")]

SWEEPS = [
    Sweep(
        "openmpi",
        "Open MPI, MTU 9000",
        [
            *sizes("latency", 8, 100, 1000, "4k", "8k", "16k", 48000, "64k", 300000, "1M", "16M"),
            *sizes("rate", 8, 100, 1000, "4k", "16k"),
            *sizes("bandwidth", "8k", 48000, "128k", 300000, "1M", 5000000, "64M"),
            *sizes("allreduce", 8, "4k", "64k", "1M", "4M", "64M"),
            *sizes("alltoall", 16, "64k", "4M"),
        ],
        open_mpi(*TCP),
        options=["--life"],
    ),
    # Open MPI hangs in this work over libfabric 1.17's net.
    Sweep(
        "unexpected",
        "Open MPI, unexpected messages",
        sizes("unexpected", 8, "4k", "64k", "1M"),
        open_mpi("btl", "tcp", "ucx"),
    ),
    Sweep("mtu1500", "Open MPI, MTU 1500", BRIEF, open_mpi(*FASTEST_TCP), f"{VETH} mtu=1500"),
    Sweep("mtu1460", "Open MPI, MTU 1460", BRIEF, open_mpi(*FASTEST_TCP), f"{VETH} mtu=1460"),
    Sweep(
        "buffers",
        "Open MPI, with Linux's default limit on socket buffers",
        BRIEF,
        open_mpi(*FASTEST_TCP),
        f"{VETH}\n{SMALL_BUFFERS}",
    ),
    Sweep(
        "key",
        "Open MPI, uet encrypted and TCP not",
        BRIEF,
        open_mpi(*FASTEST_TCP),
        VETH + KEY,
    ),
    Sweep("ranks2", "Open MPI, 2 ranks a host", COLLECTIVE, open_mpi("btl", "net", ranks=4)),
    Sweep("ranks8", "Open MPI, 8 ranks a host", COLLECTIVE, open_mpi("btl", "net", ranks=16)),
    Sweep(
        "onesided",
        "Open MPI, one-sided",
        ONE_SIDED,
        {
            "uet": f"STACK_YIELD=0 stack_run openmpi4 uet 2 {MPIBENCH}",
            "btl": f"fabric_mpirun btl 2 --mca osc pt2pt {MPIBENCH}",
            "ucx": f"fabric_mpirun ucx 2 --mca osc ucx {MPIBENCH}",
        },
    ),
    Sweep(
        "mpich",
        "MPICH 5",
        ["rate:8", *BRIEF, "alltoall:64k", *ONE_SIDED],
        {p: f"STACK_YIELD=0 stack_run mpich5 {p} 2 {MPICH_MPIBENCH}" for p in ("uet", "tcp")},
    ),
    Sweep(
        "libfabric",
        "libfabric 1.17 itself",
        [
            *sizes("fi-send", 8, "16k"),
            *sizes("fi-tagged", 8, "16k"),
            *sizes("fi-rate", 8, 1000),
            *sizes("fi-bandwidth", 48000, "1M"),
            *sizes("fi-write", 8, "64k", "1M"),
            *sizes("fi-read", 8, "64k", "1M"),
            *sizes("fi-write-rudi", 8, "1M"),
            *sizes("fi-read-rudi", 8, "1M"),
        ],
        libfabric(net="net"),
    ),
    Sweep(
        "nccl",
        "NCCL's network interface, against its Socket transport",
        [*sizes("latency", 64, "4k", "64k"), *sizes("ring", "16k", "128k", 500000, "1M", "4M")],
        {name: f"nccl_pair {name}" for name in ("uet", "socket")},
    ),
    Sweep(
        "netpipe",
        "NetPIPE, through Open MPI",
        sizes("netpipe", 8, 3000, 2000000),
        {name: f"netpipe_pair {name}" for name in ("uet", *FASTEST_TCP)},
    ),
    Sweep("atomics", "libfabric's atomics", ["fi-fetch-add:8"], libfabric(rxm="tcp;ofi_rxm")),
    Sweep("uud", "libfabric's datagrams", sizes("fi-datagram", 8, 1000), libfabric(udp="udp")),
    Sweep(
        "rxd",
        "Open MPI, against libfabric's reliable UDP",
        ["latency:8", "bandwidth:1M"],
        open_mpi("rxd"),
    ),
]
