# SPDX-License-Identifier: BSD-2-Clause
"""Turns a sweep's samples into a Markdown table and an SVG plot."""

from dataclasses import dataclass
from math import log2
from statistics import median

Samples = dict[str, list[dict[str, float]]]  # by contender, what mpibench printed in each round

PLOTTED_SIZES_MIN = 5
WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 720, 340, 50, 110, 15, 35
RATIOS = [0.5, 1, 2, 4, 8]
SIZES = [8, 128, 2 << 10, 32 << 10, 512 << 10, 8 << 20, 128 << 20]
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"]


@dataclass(frozen=True)
class Row:
    work: str
    size: int
    samples: Samples

    def figure(self, name: str, field: str) -> float | None:
        values = [sample[field] for sample in self.samples[name] if field in sample]
        return median(values) if values else None

    def ratio_to(self, peer: str) -> float:
        """How many times faster uet is: the median over the rounds of each round's ratio."""
        pairs = zip(self.samples[peer], self.samples["uet"])
        return median(theirs["mean_us"] / ours["mean_us"] for theirs, ours in pairs)

    def best_peer(self) -> str:
        return min((name for name in self.samples if name != "uet"), key=self.ratio_to)


def show_size(size: int) -> str:
    for shift, unit in ((20, "MiB"), (10, "KiB")):
        if size and size % (1 << shift) == 0:
            return f"{size >> shift} {unit}"
    return f"{size:,}" if size else ""


def show_number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(rows: list[Row]) -> str:
    fields = ["p50_us", "p99_us", "cpu_ns_per_byte"]
    lines = [
        "| Work | Size | Ratio | Best peer | Mean, µs | p50, µs | p99, µs | CPU, ns a byte |",
        "|---|--:|--:|---|--:|--:|--:|--:|",
    ]
    for row in rows:
        peer = row.best_peer()
        cells = [row.work, show_size(row.size), f"**{row.ratio_to(peer):.2f}**", peer]
        for field in ["mean_us", *fields]:
            both = (show_number(row.figure(name, field)) for name in ("uet", peer))
            cells.append(" / ".join(filter(None, both)))
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def position(value: float, ticks: list[float] | list[int], start: float, end: float) -> int:
    share = log2(value / ticks[0]) / log2(ticks[-1] / ticks[0])
    return round(start + (end - start) * min(max(share, 0), 1))


def x_of(size: float) -> int:
    return position(size, SIZES, LEFT, WIDTH - RIGHT)


def y_of(ratio: float) -> int:
    return position(ratio, RATIOS, HEIGHT - BOTTOM, TOP)


def axes() -> list[str]:
    parts = []
    for ratio in RATIOS:
        y, colour = y_of(ratio), "#000" if ratio == 1 else "#ddd"
        parts.append(f'<path d="M{LEFT} {y}H{WIDTH - RIGHT}" stroke="{colour}"/>')
        parts.append(f'<text x="{LEFT - 8}" y="{y + 4}" text-anchor="end">{ratio}×</text>')
    for size in SIZES:
        x, y = x_of(size), HEIGHT - 12
        parts.append(f'<text x="{x}" y="{y}" text-anchor="middle">{show_size(size)}</text>')
    return parts


def plot(rows: list[Row]) -> str | None:
    """A line for each work that has enough sizes; None if none has."""
    by_work = {row.work: [each for each in rows if each.work == row.work] for row in rows}
    lines = {work: line for work, line in by_work.items() if len(line) >= PLOTTED_SIZES_MIN}
    if not lines:
        return None
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}"'
        ' font-family="sans-serif" font-size="13">',
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="#fff"/>',
        *axes(),
    ]
    for index, (work, line) in enumerate(lines.items()):
        colour = COLOURS[index % len(COLOURS)]
        points = " ".join(f"{x_of(r.size)},{y_of(r.ratio_to(r.best_peer()))}" for r in line)
        x, y = WIDTH - RIGHT + 15, TOP + 20 * (index + 1)
        style = f'fill="none" stroke="{colour}" stroke-width="2"'
        parts.append(f'<polyline points="{points}" {style}/>')
        parts.append(f'<text x="{x}" y="{y}" fill="{colour}">{work}</text>')
    return "\n".join([*parts, "</svg>\n"])
