"""Charts with axes, as Vega-Lite specifications, rendered to static SVG so that the page needs no script."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import vl_convert
from markupsafe import Markup
from scipy.spatial import KDTree

from cityrhythm.tasks.folder import plain
from cityrhythm.tasks.report.palette import BLUE, COLOURS, FAINT, INK, MUTED, RULE, SHAPES, style_of

type Spec = dict[str, Any]

PANEL_WIDTH, WIDE = 330, 380
LEAST_SPAN = 0.1
THEME: Spec = {
    "font": "Helvetica, Arial, sans-serif",
    "padding": 2,
    "aria": False,
    "view": {"stroke": None},
    "axis": {
        "labelColor": MUTED,
        "labelFontSize": 11,
        "titleColor": MUTED,
        "titleFontSize": 11,
        "titleFontWeight": "normal",
        "titlePadding": 8,
        "gridColor": RULE,
        "domainColor": FAINT,
        "tickColor": FAINT,
        "tickCount": 5,
    },
    "axisX": {"grid": False, "labelOverlap": "greedy", "labelSeparation": 6},
    "axisY": {"domain": False, "ticks": False, "labelPadding": 6},
    "legend": {"orient": "top", "title": None, "labelColor": INK, "labelFontSize": 11, "offset": 8, "labelLimit": 150},
    "title": {"anchor": "start", "color": INK, "fontSize": 13, "limit": WIDE},
}


class Chart(NamedTuple):
    spec: Spec
    description: str

    def __html__(self) -> str:
        svg = _render(self.spec | {"background": None})
        return Markup('<div class="chart" role="img" aria-label="{}">{}</div>').format(self.description, Markup(svg))

    def document(self) -> str:
        """An SVG file that stands alone."""
        return _render(self.spec | {"title": self.description, "padding": 12})


def _render(spec: Spec) -> str:
    return vl_convert.vegalite_to_svg(plain(spec | {"config": THEME}), allowed_base_urls=[])


def _chart(rows: pd.DataFrame, description: str, width: int, height: int, **spec: Any) -> Chart:
    size = {"width": width, "height": height, "autosize": {"type": "fit-x", "contains": "padding"}}
    return Chart({"data": {"values": rows.to_dict("records")}, **size, **spec}, description)


def axis(field: str, title: str | None, *, format: str = ",~r", **scale: Any) -> Spec:
    """A quantitative encoding. Further keywords set its scale, which need not include zero."""
    guide = {"format": format}
    return {"field": field, "type": "quantitative", "title": title, "axis": guide, "scale": {"zero": False, **scale}}


def count_axis(field: str, title: str) -> Spec:
    """An axis that never has a tick at half a signature."""
    return axis(field, title, nice=False, padding=12) | {"axis": {"format": ",d", "tickMinStep": 1}}


def curves(
    rows: pd.DataFrame,
    x: Spec,
    y: Spec,
    description: str,
    *,
    series: str | None = None,
    line: str | None = None,
    chosen: str | None = None,
    points: bool = True,
    order: str | None = None,
    colours: Mapping[str, str] | None = None,
) -> Chart | None:
    """A line for each `line`, coloured by `series`, with a ring around the rows where `chosen` is true.

    None when there is no curve to draw.
    """
    fields = [field for field in (x["field"], y["field"], series, line, chosen, order) if field]
    rows = rows[list(dict.fromkeys(fields))].dropna(subset=fields[:2])
    if rows[x["field"]].nunique() < 2:
        return None
    values = rows[y["field"]]
    if not y["scale"]["zero"] and values.max() - values.min() < LEAST_SPAN * values.mean():  # Let flat look flat.
        domain = (values.max() + values.min()) / 2 + LEAST_SPAN * values.mean() * np.array([-0.5, 0.5])
        y = y | {"scale": {"domain": domain, "zero": False, "nice": True}}
    names = list(rows[series].unique()) if series else []
    hues = [colours[name] for name in names] if colours else COLOURS
    colour: Spec = {"value": BLUE}
    shape: Spec = {"value": "circle"}
    if len(names) > 1:
        legend = {"columns": 2 if max(map(len, names)) > 12 else 3}
        colour, shape = (
            {"field": series, "scale": {"domain": names, "range": styles}, "legend": legend}
            for styles in (hues, SHAPES)
        )
    path = {"detail": {"field": line}} if line else {}
    path |= {"order": {"field": order, "type": "quantitative"}} if order else {}
    crowded = bool(line) and rows[line].nunique() > len(COLOURS)
    stroke = {"strokeWidth": 1, "opacity": 0.7} if crowded else {"strokeWidth": 2}
    layers = [{"mark": {"type": "line", **stroke}, "encoding": {"color": colour, **path}}]
    if points and not crowded:
        dots = {"type": "point", "filled": True, "size": 45, "opacity": 1}
        layers.append({"mark": dots, "encoding": {"color": colour, "shape": shape}})
    if chosen:
        ring = {"type": "point", "size": 230, "color": INK, "strokeWidth": 1.5, "opacity": 1}
        layers.append({"transform": [{"filter": {"field": chosen, "equal": True}}], "mark": ring})
    return _chart(rows, description, PANEL_WIDTH, 150, encoding={"x": x, "y": y}, layer=layers)


def ranking(rows: pd.DataFrame, x: Spec, description: str, width: int = WIDE) -> Chart:
    """A dot and an interval for each row, from `label`, `low`, `high` and `stressed`, in the order given."""
    colour = {"condition": {"test": "datum.stressed", "value": COLOURS[5]}, "value": BLUE}
    y = {
        "field": "label",
        "type": "nominal",
        "sort": None,
        "title": None,
        "axis": {"grid": True, "labelLimit": 130, "labelPadding": 10},
    }
    interval = {"x": x | {"field": "low"}, "x2": {"field": "high"}}
    layers = [
        {"mark": {"type": "rule", "strokeWidth": 3, "strokeCap": "round", "opacity": 0.5}, "encoding": interval},
        {"mark": {"type": "circle", "size": 70, "opacity": 1}, "encoding": {"x": x}},
    ]
    height = len(rows) * (30 if len(rows) <= 8 else 14)
    return _chart(rows, description, width, height, encoding={"y": y, "color": colour}, layer=layers)


def scatter(rows: pd.DataFrame, groups: Sequence[int], description: str) -> Chart:
    """Points (`x`, `y`, `group`) with no axes, and each group's number where it is densest."""
    colours, shapes = zip(*map(style_of, groups), strict=True)
    styles = {
        channel: {"field": "group", "legend": None, "scale": {"domain": list(groups), "range": values}}
        for channel, values in (("color", colours), ("shape", shapes))
    }
    middles = {"data": {"values": [_densest(points) for _, points in rows.groupby("group")]}}
    layers = [
        {"mark": {"type": "point", "filled": True, "size": 16, "opacity": 0.65}, "encoding": styles},
        middles
        | {
            "mark": {"type": "circle", "size": 290, "color": "white", "stroke": MUTED, "strokeWidth": 1, "opacity": 0.9}
        },
        middles | {"mark": {"type": "text", "fontWeight": "bold", "dy": 1}, "encoding": {"text": {"field": "group"}}},
    ]
    position = {name: axis(name, None, nice=False, padding=10) | {"axis": None} for name in "xy"}
    return _chart(rows, description, WIDE, 330, encoding=position, layer=layers)


def _densest(points: pd.DataFrame) -> dict[str, float]:
    """A group may lie in several clumps, with nothing at its middle."""
    reach = KDTree(points[["x", "y"]]).query(points[["x", "y"]], [len(points) // 4 + 1])[0]
    return dict(points.astype(object).iloc[reach.argmin()])
