#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause
# mypy: disable-error-code="import"
"""Trains a small model with DistributedDataParallel over uet, and proves that uet carried it.

    python3 ddp_train.py --ranks 2            one machine, with one GPU or many
    torchrun --nnodes 2 ... ddp_train.py      one rank for each GPU

On one machine each rank poses as a node of its own, so that NCCL sends everything through the
plugin and lets ranks share a GPU. That checks correctness, not speed.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import torch
import torch.distributed as dist
import torch.multiprocessing as mp
from torch.nn.parallel import DistributedDataParallel

FEATURES = 256
BATCH = 64

ONE_MACHINE = {
    "FI_UET_IFACE": "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    "NCCL_P2P_DISABLE": "1",
    "NCCL_SHM_DISABLE": "1",
    "NCCL_NVLS_ENABLE": "0",
    "NCCL_MNNVL_ENABLE": "0",
    "NCCL_RAS_ENABLE": "0",
}


def check(condition: bool, failure: str) -> None:
    if not condition:
        sys.exit(f"ddp_train: {failure}")


def check_all_reduce(device: torch.device) -> None:
    """Integers add up exactly. The sizes reach both the LL and the Simple protocol."""
    rank, ranks = dist.get_rank(), dist.get_world_size()
    for count in (1, 1000, 100_003, 4_000_000):
        terms = torch.arange(1, count + 1, device=device)
        total = terms * (rank + 1)
        dist.all_reduce(total)
        expected = terms * (ranks * (ranks + 1) // 2)
        check(torch.equal(total, expected), f"an all-reduce of {count} integers is wrong")


def check_ring_of_nodes(device: torch.device) -> None:
    """A collective may leave the network to some of a node's ranks; this makes each use it."""
    rank, ranks = dist.get_rank(), dist.get_world_size()
    stride = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    source = (rank - stride) % ranks
    sent = torch.full((100_000,), rank, device=device)
    got = torch.empty_like(sent)
    send = dist.P2POp(dist.isend, sent, (rank + stride) % ranks)
    for request in dist.batch_isend_irecv([send, dist.P2POp(dist.irecv, got, source)]):
        request.wait()
    check(bool((got == source).all()), f"the message from rank {source} is wrong")


def train(device: torch.device, steps: int) -> None:
    torch.manual_seed(0)
    truth = torch.randn(FEATURES, 1).to(device)
    layers = [torch.nn.Linear(FEATURES, 1024), torch.nn.ReLU(), torch.nn.Linear(1024, 1)]
    model = DistributedDataParallel(torch.nn.Sequential(*layers).to(device))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.003)

    torch.manual_seed(1 + dist.get_rank())
    losses = []
    for _ in range(steps):
        inputs = torch.randn(BATCH, FEATURES).to(device)
        loss = torch.nn.functional.mse_loss(model(inputs), inputs @ truth)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    check(losses[-1] < losses[0] / 2, f"the loss only went from {losses[0]} to {losses[-1]}")

    # Each rank saw other data, so they agree only if every gradient was reduced correctly.
    weights = torch.nn.utils.parameters_to_vector(model.parameters()).detach()
    first = weights.clone()
    dist.broadcast(first, src=0)
    check(torch.equal(weights, first), "the ranks' weights have drifted apart")
    if dist.get_rank() == 0:
        print(f"loss {losses[0]:.1f} -> {losses[-1]:.1f} in {steps} steps", flush=True)


def run_rank(index: int, local_ranks: int | None, steps: int, scratch: Path) -> None:
    os.environ["FI_UET_STATS_FILE"] = str(scratch / "%p.json")
    if local_ranks is None:
        gpu, meeting = int(os.environ["LOCAL_RANK"]), "env://"
    else:
        gpu, meeting = index % torch.cuda.device_count(), f"file://{scratch}/meeting"
        os.environ.update(ONE_MACHINE, NCCL_HOSTID=f"rank{index}")
        os.environ.update(RANK=str(index), WORLD_SIZE=str(local_ranks))
    device = torch.device("cuda", gpu)
    torch.cuda.set_device(device)
    rank, ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    dist.init_process_group("nccl", init_method=meeting, rank=rank, world_size=ranks)
    check_all_reduce(device)
    train(device, steps)
    check_ring_of_nodes(device)
    dist.destroy_process_group()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--ranks", type=int, default=2, help="without torchrun (default: 2)")
    parser.add_argument("--steps", type=int, default=100, help="default: 100")
    arguments = parser.parse_args()
    if arguments.ranks < 2 or arguments.steps < 50:
        parser.error("it takes at least 2 ranks to use the network, and 50 steps to learn")
    check(torch.cuda.device_count() > 0, "NCCL needs a GPU, and there is none")
    local_ranks = None if "RANK" in os.environ else arguments.ranks

    os.environ.setdefault("NCCL_NET_PLUGIN", "uet")
    os.environ["NCCL_NET"] = "uet"
    with tempfile.TemporaryDirectory() as scratch:
        # Ranks run in child processes, because the counters are written when one exits.
        mp.spawn(run_rank, (local_ranks, arguments.steps, Path(scratch)), nprocs=local_ranks or 1)
        counters = [json.loads(path.read_text()) for path in Path(scratch).glob("*.json")]
    sent, received = (sum(each[name] for each in counters) for name in ("tx_bytes", "rx_bytes"))
    print(f"uet sent {sent} bytes and received {received}")
    check(sent > 0 and received > 0, "uet carried nothing; NCCL needs no network within a node")


if __name__ == "__main__":
    main()
