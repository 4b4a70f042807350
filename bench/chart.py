# SPDX-License-Identifier: BSD-3-Clause
"""Draws rdmapmd's cost as a share of net_mlx5's, a pair of bars for each row."""

import math
from html import escape

from engine import Result
from rows import ROWS

SERIES = {"instructions": "#1f6fb2", "cycles": "#e08a1e"}
WIDTH, LEFT, RIGHT, TOP, BAR, PITCH = 760, 260, 50, 70, 8, 22


def text(x: float, y: float, content: str, anchor: str = "start", size: int = 12) -> str:
    position = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return f'<text {position} font-size="{size}">{escape(content)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return (
        f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" fill="{colour}"/>'
    )


def draw(results: Result) -> str:
    series = {name: results[name] for name in SERIES if name in results}
    rows = [row for row in ROWS if any(row.name in figures for figures in series.values())]
    ratios = [figure["ratio"] for figures in series.values() for figure in figures.values()]
    quarters = math.ceil(4 * max([1, *ratios]))
    scale = (WIDTH - LEFT - RIGHT) * 4 / quarters
    bottom = TOP + PITCH * len(rows)

    parts = [
        box(0, 0, WIDTH, bottom + 30, "#fff"),
        text(10, 22, "rdmapmd's CPU cost per packet on the NIC model (net_mlx5 = 1)", size=15),
    ]
    for i, name in enumerate(series):
        x = LEFT + 120 * i
        parts += [box(x, 40, 16, BAR, SERIES[name]), text(x + 22, 48, name)]
    for quarter in range(quarters + 1):
        x = LEFT + scale * quarter / 4
        parts.append(box(x, TOP - 6, 1, bottom - TOP + 6, "#000" if quarter == 4 else "#ddd"))
        parts.append(text(x, bottom + 16, f"{quarter / 4:g}", "middle"))
    for line, row in enumerate(rows):
        y = TOP + PITCH * line
        parts.append(text(LEFT - 8, y + 12, row.title, "end"))
        for i, (name, figures) in enumerate(series.items()):
            ratio, top = figures[row.name]["ratio"], y + (BAR + 1) * i
            parts.append(box(LEFT, top, scale * ratio, BAR, SERIES[name]))
            parts.append(text(LEFT + scale * ratio + 4, top + BAR, f"{ratio:.2f}", size=9))
    size = f'width="{WIDTH}" height="{bottom + 30}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">'
    return "\n".join([opening, *parts, "</svg>\n"])
