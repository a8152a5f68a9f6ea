"""Draws a scene as SVG, with its controls and legend. The web pages and the MCP Apps page both show this."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from markupsafe import Markup

from nightfold.api.web.labels import ems, lines_of
from nightfold.api.web.scenes import Node, Scene
from nightfold.api.web.site import TEMPLATES
from nightfold.graph.layout import Box, Tie, arrange

_FONT, _LINE, _MARGIN = 13, 15, 5  # In pixels. The stylesheet has the same font size.
_FOCUS_RADIUS, _FOCUS_WIDENING = 14, 1.1  # Its label is bold.
_COLOURS = 8  # The stylesheet's `hue0` and onwards.
_THINNEST, _THICKEST = 1.0, 6.0


@dataclass(frozen=True)
class Frame:
    name: str  # The stylesheet shows the one that suits the screen.
    width: int
    most: int


@dataclass(frozen=True)
class Dot:
    node: Node
    radius: int
    lines: list[str]

    @property
    def box(self) -> Box:
        rows = [*self.lines, self.node.caption] if self.node.caption else self.lines
        text = max(map(ems, rows), default=0) * _FONT * (_FOCUS_WIDENING if self.node.kind in ("focus", "group") else 1)
        return Box(
            max(self.radius, text / 2) + _MARGIN, self.radius + _MARGIN, self.radius + _LINE * len(rows) + _MARGIN
        )


@dataclass(frozen=True)
class Stroke:
    a: int
    b: int
    kind: str  # `link`, `aside` (it passes the focus by) or `dream`.
    width: float


@dataclass(frozen=True)
class View:
    frame: Frame
    height: int
    dots: list[Dot]
    points: list[tuple[int, int]]
    strokes: list[Stroke]

    def path(self, stroke: Stroke) -> str:
        """A dream arcs, so that it shows beside a link between the same two dots."""
        (x1, y1), (x2, y2) = self.points[stroke.a], self.points[stroke.b]
        if stroke.kind != "dream":
            return f"M{x1} {y1} {x2} {y2}"
        return f"M{x1} {y1}Q{(x1 + x2) // 2 + (y2 - y1) // 8} {(y1 + y2) // 2 - (x2 - x1) // 8} {x2} {y2}"


def graph_url(name: str) -> str:
    # A browser would take `.` and `..` for steps along the path, however they were escaped.
    return ("/graph/" if name.strip(".") else "/graph?concept=") + quote(name, safe="", errors="replace")


def community_url(name: str) -> str:
    """By one of its concepts, since ids change when the graph does."""
    return f"/graph?community={quote(name, safe='', errors='replace')}"


TEMPLATES.filters |= {"graph_url": graph_url, "community_url": community_url}


def hues(scene: Scene) -> dict[str, int]:
    """For the communities with most dots. A colour is never used twice, so the others are grey."""
    counts = Counter(node.community for node in scene.nodes if node.community)
    return {name: hue for hue, (name, _) in enumerate(counts.most_common(_COLOURS))}


def draw(scene: Scene, frames: Sequence[Frame], *, linked: bool = True) -> Markup:
    """Unless `linked`, dots are buttons, for a page that is not on the server."""
    views = [_view(scene, frame) for frame in frames]
    template = TEMPLATES.get_template("graph_figure.html")
    return Markup(template.render(scene=scene, views=views, hues=hues(scene), linked=linked, line_height=_LINE))


def _view(scene: Scene, frame: Frame) -> View:
    nodes = scene.nodes[: frame.most]
    place = {node.name: number for number, node in enumerate(nodes)}
    largest = max(node.size for node in nodes) or 1
    dots = [Dot(node, _radius(node, largest), lines_of(node.label)) for node in nodes]
    links = {(place[a], place[b]): weight for (a, b), weight in scene.links.items() if a in place and b in place}
    # Where every link is a single note, none should look heavy.
    heaviest, has_focus = max([4.0, *links.values()]), nodes[0].kind == "focus"
    strokes, ties = list[Stroke](), list[Tie]()
    for (a, b), weight in sorted(links.items(), key=lambda link: (link[1], link[0])):
        share = max(0.0, (math.sqrt(weight) - 1) / (math.sqrt(heaviest) - 1))
        is_spoke = has_focus and 0 in (a, b)
        kind = "aside" if has_focus and not is_spoke else "link"
        strokes.append(Stroke(a, b, kind, round(_THINNEST + (_THICKEST - _THINNEST) * share, 1)))
        ties.append((a, b, 1.8 - 0.5 * share if is_spoke else 1.2 - 0.3 * share))
    for a, b in ((place[a], place[b]) for a, b in scene.dreams if a in place and b in place):
        strokes.append(Stroke(a, b, "dream", 2))
        ties.append((a, b, 2.0))
    layout = arrange([dot.box for dot in dots], ties, frame.width)
    return View(frame, layout.height, dots, layout.points, strokes)


def _radius(node: Node, largest: float) -> int:
    if node.kind == "focus":
        return _FOCUS_RADIUS
    return round(5 + (19 if node.kind == "group" else 6) * math.sqrt(node.size / largest))
