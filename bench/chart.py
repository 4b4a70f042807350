# SPDX-License-Identifier: BSD-3-Clause
"""Draws rdmapmd's cost as a share of net_mlx5's, a pair of bars for each row."""

import math
from html import escape

from engine import Result
from report import worst
from rows import Row

SERIES = {"cycles": "#1f6fb2", "instructions": "#e0a04e"}
AXIS = "Cost over net_mlx5's (lower is better; a line shows the spread)"
WIDTH, LEFT, RIGHT, TOP, BAR, PITCH = 760, 280, 50, 70, 11, 32


def text(x: float, y: float, content: str, anchor: str = "start", size: int = 12) -> str:
    position = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return f'<text {position} font-size="{size}">{escape(content)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return (
        f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" fill="{colour}"/>'
    )


def draw(results: Result, wanted: list[Row]) -> str:
    measures = [name for name in SERIES if name in results]
    rows = [row for row in wanted if measures and all(row.name in results[m] for m in measures)]
    found = {(row, m): worst(results, m, row.name)[1] for row in rows for m in measures}
    ends = [max(figures.get("spread", [figures["ratio"]])) for figures in found.values()]
    quarters = math.ceil(4 * max([1, *ends]))
    scale = (WIDTH - LEFT - RIGHT) * 4 / quarters
    bottom = TOP + PITCH * len(rows)
    height = bottom + 50

    parts = [
        box(0, 0, WIDTH, height, "#fff"),
        text(10, 22, "rdmapmd's CPU cost per packet on the NIC model", size=15),
        text(LEFT - 8, TOP - 8, "Workload", "end"),
        text((LEFT + WIDTH - RIGHT) / 2, bottom + 38, AXIS, "middle"),
    ]
    for i, name in enumerate(measures):
        x = LEFT + 120 * i
        parts += [box(x, 38, 16, BAR, SERIES[name]), text(x + 22, 48, name)]
    for quarter in range(quarters + 1):
        x = LEFT + scale * quarter / 4
        parts.append(box(x, TOP - 6, 1, bottom - TOP + 6, "#000" if quarter == 4 else "#ddd"))
        parts.append(text(x, bottom + 16, f"{quarter / 4:g}", "middle"))
    for line, row in enumerate(rows):
        y = TOP + PITCH * line
        parts.append(text(LEFT - 8, y + 15, row.title, "end"))
        for i, name in enumerate(measures):
            ratio, top = found[row, name]["ratio"], y + (BAR + 1) * i
            low, high = found[row, name].get("spread", (ratio, ratio))
            parts.append(box(LEFT, top, scale * ratio, BAR, SERIES[name]))
            parts.append(box(LEFT + scale * low, top + BAR // 2, scale * (high - low), 1, "#000"))
            parts.append(text(LEFT + scale * high + 4, top + BAR - 2, f"{ratio:.2f}", size=10))
    size = f'width="{WIDTH}" height="{height}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">'
    return "\n".join([opening, *parts, "</svg>\n"])
