# SPDX-License-Identifier: BSD-2-Clause
"""The bars that uet is held to, one row each."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    """One field of a benchmark program's JSON, and how to show it."""

    field: str
    unit: str
    per_unit: float = 1
    lower_is_better: bool = False

    def show(self, value: float) -> str:
        return f"{value / self.per_unit:.3g} {self.unit}"

    def advantage(self, ours: float, theirs: float) -> float:
        """How many times better ours is."""
        return theirs / ours if self.lower_is_better else ours / theirs


BANDWIDTH = Metric("bytes_per_s", "GB/s", 1e9)
RATE = Metric("messages_per_s", "M/s", 1e6)
LATENCY = Metric("mean_us", "µs", lower_is_better=True)
TAIL_LATENCY = Metric("p99_us", "µs", lower_is_better=True)
RESIDENT = Metric("resident_bytes", "MiB", 1 << 20, lower_is_better=True)
CPU = Metric("cpu_share", "% CPU", 0.01, lower_is_better=True)
GROWTH = Metric("growth", "times", lower_is_better=True)
SECONDS = Metric("seconds", "s", lower_is_better=True)
BYTES_EACH = Metric("bytes_each", "bytes each", lower_is_better=True)
DESCRIPTORS = Metric("descriptors", "descriptors", lower_is_better=True)

METRIC_OF_WORK = {"latency": LATENCY, "rate": RATE, "bandwidth": BANDWIDTH, "allreduce": LATENCY}


@dataclass(frozen=True)
class Race:
    """mpibench's work over uet and over each peer; uet must be `bar` times the best of them."""

    name: str
    fabric: str  # shell code for scripts/fabric
    work: str
    metric: Metric
    bar: float | None = None
    ranks: int = 2
    rival: str | None = None  # in place of the peers: a transport, "tls", or "plain" (no key)
    lag: float | None = None  # in place of a bar: by how much uet's figure may exceed the rival's
    most: float | None = None  # in place of a bar: the highest that uet's own figure may be
    wrapper: str = ""  # a program of bench/ that starts each of uet's ranks


@dataclass(frozen=True)
class NcclRace(Race):
    """ncclbench's work over our plugin and over NCCL's own Socket transport."""

    rival: str | None = "socket"  # or socket-tuned


@dataclass(frozen=True)
class Limit:
    """A program of bench/ on one host, over uet alone; its result must not exceed `most`."""

    name: str
    program: str
    metric: Metric
    most: float
    ranks: int = 0  # of an MPI program, which runs under `ulimit -n 1024`


VETH = "fabric_pair"
LOSS = "fabric_leaf_spine spines=8; fabric_loss"
EIGHT_SPINES = "fabric_leaf_spine spines=8; fabric_rate 500mbit"
# The ranks pay for the forwarding, and on a slow machine can fill only these.
HALF_SPINES = "fabric_leaf_spine spines=8; fabric_rate 250mbit"
LOSSY_SPINES = "fabric_leaf_spine; fabric_loss 5"

KEY = '; export FI_UET_KEY_FILE=$TMPDIR/key; "$UET_BUILD/uet" keygen "$FI_UET_KEY_FILE"'
ONE_HOST = "fabric_leaf_spine spines=1 hosts=1"
DPDK = "; export FI_UET_BACKEND=dpdk FI_UET_DPDK_ARGS=--no-pci"
AF_XDP = f"{VETH} mtu=3000{DPDK} FI_UET_DPDK_DEVICES=net_af_xdp0,iface=nic"

ROWS: list[Race | Limit] = [
    Race("spines-bandwidth", EIGHT_SPINES, "bandwidth:1M", BANDWIDTH, bar=7),
    Race("veth-rate", VETH, "rate:8", RATE, bar=8),
    Race("veth-rate-1000", VETH, "rate:1000", RATE, bar=4),
    Race("veth-latency", VETH, "latency:8", LATENCY, bar=1.25),
    Race("veth-bandwidth", VETH, "bandwidth:1M", BANDWIDTH, bar=0.9),
    Race("veth-48000", VETH, "bandwidth:48000", BANDWIDTH, bar=0.9),
    Race("veth-allreduce", VETH, "allreduce:4M", LATENCY, bar=0.9),
    Race("veth-mtu1500", f"{VETH} mtu=1500", "bandwidth:1M", BANDWIDTH, bar=0.8),
    Race("rxd-bandwidth", VETH, "bandwidth:1M", BANDWIDTH, bar=10, rival="rxd"),
    Race("rxd-latency", VETH, "latency:8", LATENCY, bar=2, rival="rxd"),
    Race("keyed-spines", EIGHT_SPINES + KEY, "bandwidth:1M", BANDWIDTH, bar=7),
    Race("keyed-bandwidth", VETH + KEY, "bandwidth:1M", BANDWIDTH, bar=0.4),
    Race("keyed-latency", VETH + KEY, "latency:8", LATENCY, rival="plain", lag=1),
    Race("tls-bandwidth", VETH + KEY, "bandwidth:1M", BANDWIDTH, rival="tls"),
    Race("tls-latency", VETH + KEY, "latency:8", LATENCY, rival="tls"),
    NcclRace("nccl-spines", EIGHT_SPINES, "ring:1M", BANDWIDTH, bar=3.5),
    NcclRace("nccl-spines-tuned", EIGHT_SPINES, "ring:1M", BANDWIDTH, rival="socket-tuned"),
    NcclRace("nccl-loss", LOSSY_SPINES, "ring:1M", BANDWIDTH, bar=1.5),
    NcclRace("nccl-loss-tuned", LOSSY_SPINES, "ring:1M", BANDWIDTH, rival="socket-tuned"),
    NcclRace("nccl-veth", VETH, "ring:1M", BANDWIDTH, bar=0.9),
    NcclRace("nccl-latency", VETH, "latency:64", LATENCY, bar=1.25),
    Race("half-rate", HALF_SPINES, "bandwidth:1M", BANDWIDTH, bar=7, rival="btl"),
    Race("half-rate-keyed", HALF_SPINES + KEY, "bandwidth:1M", BANDWIDTH, bar=7, rival="btl"),
    NcclRace("half-rate-nccl", HALF_SPINES, "ring:1M", BANDWIDTH, bar=3.5),
    Race("shm-latency", ONE_HOST, "latency:8", LATENCY, bar=0.333, rival="vader"),
    Race("shm-bandwidth", ONE_HOST, "bandwidth:1M", BANDWIDTH, bar=0.8, rival="vader"),
    Race("xdp-latency", AF_XDP, "latency:8", LATENCY, bar=2),
    Race("memif-latency", VETH + DPDK, "latency:8", LATENCY, most=1, wrapper="memif-rank"),
    Race("memif-bandwidth", VETH + DPDK, "bandwidth:1M", BANDWIDTH, bar=2, wrapper="memif-rank"),
    Race("loss1-latency", f"{LOSS} 1", "latency:16k", TAIL_LATENCY, bar=10),
    Race("loss1-bandwidth", f"{LOSS} 1", "bandwidth:1M", BANDWIDTH, bar=1.4),
    Race("loss5-bandwidth", f"{LOSS} 5", "bandwidth:1M", BANDWIDTH, bar=4),
    Limit("idle-memory", "idle", RESIDENT, most=8 << 20),
    Limit("idle-cpu", "idle", CPU, most=0.001),
    Limit("idle-stranded", "stranded", TAIL_LATENCY, most=1000),
    # A search through the tags would grow a thousand times; cache misses account for this much.
    Limit("cost-posted", "growth posted", GROWTH, most=3),
    Limit("cost-unexpected", "growth unexpected", GROWTH, most=3),
    Limit("cost-av-time", "growth addresses", SECONDS, most=1),
    Limit("cost-av-memory", "growth addresses", BYTES_EACH, most=256),
    Limit("cost-idle-peers", "growth peers", GROWTH, most=1.1),
    Limit("cost-64-ranks", "alltoall", DESCRIPTORS, most=256, ranks=64),
]
