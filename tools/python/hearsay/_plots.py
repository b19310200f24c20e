"""Renders a chart, as tools/chart/chart.hpp describes it, with matplotlib."""

import textwrap
from typing import Any

Chart = dict[str, Any]
Mark = dict[str, Any]

_TEXT_POINTS = 10  # the unit of a mark's sizes
_REMARK_LETTERS = 90


def _as_text(text: str) -> str:
    """Keeps matplotlib from reading a name as a formula."""
    return text.replace("$", r"\$")


def _line_style(mark: Mark) -> dict[str, Any]:
    dashes = (0, mark["dashes"]) if mark["dashes"] else "solid"
    return {"color": mark["colour"], "linewidth": _TEXT_POINTS * mark["width"], "linestyle": dashes}


def _marker_shape(mark: Mark) -> list[tuple[float, float]]:
    corners = [(right, -down) for right, down in mark["outline"]]
    return [*corners, corners[0]]


def _draw_mark(ax: Any, chart: Chart, mark: Mark) -> None:
    x, y = chart["columns"][mark["x"]], chart["columns"][mark["y"]]
    if mark.get("isPinned"):
        low, high = chart["y"]["range"]
        y = [min(max(value, low), high) for value in y]

    if mark["kind"] == "line":
        label = _as_text(chart["legend"][mark["entry"]]["label"]) if mark["isCurve"] else None
        ax.plot(x, y, label=label, **_line_style(mark))
    elif mark["kind"] == "area":
        ax.fill_between(x, y, chart["columns"][mark["yEnd"]], color=mark["colour"], alpha=mark["opacity"], linewidth=0)
    elif mark["kind"] == "markers":
        edge = {"edgecolors": mark["colour"], "linewidths": _TEXT_POINTS * mark["width"]}
        ax.scatter(x, y, marker=_marker_shape(mark), color=mark["fill"], zorder=3, **edge)
    else:
        place = {"xytext": (0, _TEXT_POINTS * mark["raised"]), "textcoords": "offset points", "va": "center"}
        side = ("left", "center", "right")[round(2 * mark["anchor"])]
        ax.annotate(_as_text(mark["text"]), (x[0], y[0]), color=mark["colour"], ha=side, **place)


def _legend_handle(entry: dict[str, Any]) -> Any:
    from matplotlib.lines import Line2D

    style: dict[str, Any] = {"linestyle": "none"}
    for mark in entry["key"]:
        if mark["kind"] == "line":
            style |= _line_style(mark)
        else:
            style |= {"marker": _marker_shape(mark), "markerfacecolor": mark["fill"]}
    return Line2D([], [], **style)


def _set_up_axis(ax: Any, letter: str, chart: Chart, keeps_old_range: bool) -> None:
    from matplotlib.ticker import EngFormatter

    axis = chart[letter]
    low, high = axis["range"]
    if low <= 0 and getattr(ax, f"get_{letter}scale")() == "log":
        curves = (chart["columns"][mark[letter]] for mark in chart["marks"] if mark.get("isCurve"))
        low = min((value for curve in curves for value in curve if value > 0), default=high)
    if keeps_old_range:
        old_low, old_high = getattr(ax, f"get_{letter}lim")()
        low = min(low, old_low) if old_low > 0 or not axis["isLog"] else low
        high = max(high, old_high)
    if axis["isLog"]:
        ax.set(**{f"{letter}scale": "log"})
    ax.set(**{f"{letter}label": _as_text(axis["label"]), f"{letter}lim": (low, high)})
    drawn = getattr(ax, f"{letter}axis")
    if axis["categories"]:
        drawn.set_ticks(range(len(axis["categories"])), [_as_text(text) for text in axis["categories"]])
    elif axis["unit"]:
        drawn.set_major_formatter(EngFormatter(axis["unit"]))


def _earlier_legend(ax: Any) -> tuple[list[Any], list[str]]:
    legend = ax.get_legend()
    shown = [text.get_text() for text in legend.get_texts()] if legend else []
    handles = [*legend.get_lines()] if legend and len(legend.get_lines()) == len(shown) else []
    labels = shown if handles else []
    for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
        if label not in labels:
            handles.append(handle)
            labels.append(label)
    return handles, labels


def _set_apart(chart: Chart, earlier_labels: list[str]) -> None:
    """A curve whose name is already on the axes gets dots, and the name of its quantity."""
    for number, entry in enumerate(chart["legend"]):
        if _as_text(entry["label"]) not in earlier_labels:
            continue
        entry["label"] += f": {chart['y']['label']}"
        for mark in entry["key"] + [mark for mark in chart["marks"] if mark.get("entry") == number]:
            if mark["kind"] == "line":
                mark["dashes"] = [1, 1]


def draw(chart: Chart, ax: Any) -> Any:
    """Adds the chart to `ax`, or to new axes if that is None. Returns the axes."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained")
    had_data = ax.has_data()
    handles, labels = _earlier_legend(ax)
    _set_apart(chart, labels)
    for letter in "xy":
        _set_up_axis(ax, letter, chart, had_data)
    for mark in chart["marks"]:
        _draw_mark(ax, chart, mark)

    ax.set_title(_as_text(chart["title"]))
    handles += [_legend_handle(entry) for entry in chart["legend"]]
    # A legend skips a label that starts with an underscore, unless it is set afterwards.
    legend = ax.legend(handles, [" "] * len(handles), fontsize="small")
    labels += [_as_text(entry["label"]) for entry in chart["legend"]]
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    if chart["remarks"]:
        remarks = "\n".join(textwrap.fill(remark, _REMARK_LETTERS) for remark in chart["remarks"])
        below = {"xycoords": ("axes fraction", ax.xaxis.label), "xytext": (0, -4), "textcoords": "offset points"}
        ax.annotate(_as_text(remarks), (0, 0), va="top", fontsize="small", color="#8A3B00", **below)
    return ax
