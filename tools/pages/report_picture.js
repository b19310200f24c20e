// Renders a view of a chart as a picture: shapes and texts, in units of the text's size. The layout is that of
// tools/chart/chart_picture.cpp. A view has the chart, its scales x and y, and the numbers of the entries that it shows.

const PIXELS = 12; // font size
const LETTER_WIDTH = 0.6; // an upper estimate of the mean
const LINE_HEIGHT = 1.35;
const KEY_WIDTH = 3;
const [PAPER, INK, FRAME, GRID, REMARK] = ["#FFFFFF", "#222222", "#777777", "#E6E6E6", "#8A3B00"];
const UNIT_SCALE = new Scale({ range: [0, 1] });

const widthOf = (text) => LETTER_WIDTH * [...text].length;
const widest = (ticks) => Math.max(0, ...ticks.map((tick) => widthOf(tick.text)));
const isShown = (view, mark) => mark.entry === undefined || view.shown.includes(mark.entry);

/** Breaks at spaces, and within any word that is longer than a line. */
function wrapped(text, width) {
  const letters = Math.floor(width / LETTER_WIDTH);
  const lines = text.matchAll(new RegExp(`(.{1,${letters}})(?: |$)|(.{${letters}})`, "gsu"));
  return [...lines].map((match) => match[1] ?? match[2]);
}

/** Skips ticks until a line of text fits between two. */
function spaced(ticks, length) {
  const stride = Math.floor((1.2 * ticks.length) / length) + 1;
  return ticks.filter((_, at) => at % stride === 0);
}

/** A mark's points as [x, y] on the axes. An area goes out along one edge and back along the other. */
function pointsOf(mark, columns, { x, y }, stride = 1) {
  const along = (column) => columns[mark.x].map((across, at) => [across, columns[column][at]]);
  if (mark.kind === "markers" || mark.kind === "text") {
    const points = along(mark.y).map(([across, up]) => [across, mark.isPinned ? clamp(up, ...y.range) : up]);
    return points.filter(([across, up]) => x.holds(across) && y.holds(up));
  }
  const edge = (column) => along(column).filter((_, at, all) => at % stride === 0 || at === all.length - 1);
  return mark.kind === "area" ? [...edge(mark.y), ...edge(mark.yEnd).reverse()] : edge(mark.y);
}

/** A rectangle of a picture, and the scales that span it. */
class Frame {
  constructor(x, y, left, top, width, height) {
    Object.assign(this, { x, y, left, top, width, height });
  }

  position(across, up) {
    const place = (scale, value) => clamp(scale.place(value), -1e3, 1e3);
    return [this.left + this.width * place(this.x, across), this.top + this.height * (1 - place(this.y, up))];
  }

  valuesAt(across, down) {
    return [this.x.valueAt((across - this.left) / this.width), this.y.valueAt(1 - (down - this.top) / this.height)];
  }
}

class Picture {
  constructor(title, width) {
    Object.assign(this, { title, width, height: 0.3, shapes: [], texts: [] });
  }

  /** The whole figure, as it is saved. */
  static ofFigure(view, width) {
    const picture = new Picture(view.chart.title, width);
    picture.addParagraph(view.chart.title, 1.1, INK);
    picture.addFrame(view);
    picture.addLegend(view);
    for (const remark of view.chart.remarks) picture.addParagraph(remark, 0.9, REMARK);
    picture.height += 0.6;
    return picture;
  }

  addLine(stroke, ...points) {
    this.shapes.push({ points, stroke, width: 0.07 });
  }

  addText(x, y, words, style = {}) {
    this.texts.push({ x, y, words, anchor: 0, size: 1, degrees: 0, colour: INK, ...style });
  }

  addParagraph(text, size, colour) {
    for (const line of wrapped(text, (this.width - 1) / size)) {
      this.height += LINE_HEIGHT * size;
      this.addText(0.5, this.height, line, { size, colour });
    }
  }

  addMark(mark, columns, frame, isClipped) {
    const { kind, colour, width, dashes, opacity, isCurve } = mark;
    const points = pointsOf(mark, columns, frame).map((point) => frame.position(...point));
    if (kind === "line") this.shapes.push({ points, stroke: colour, width, dashes, isClipped, isCurve });
    if (kind === "area") this.shapes.push({ points, fill: colour, opacity, isClipped, tooltip: mark.text });
    for (const [x, y] of kind === "markers" ? points : []) {
      const corners = mark.outline.map(([right, down]) => [x + right, y + down]);
      this.shapes.push({ points: corners, stroke: colour, width, fill: mark.fill });
    }
    for (const [x, y] of kind === "text" ? points : []) {
      this.addText(x, y + 0.32 - mark.raised, mark.text, { anchor: mark.anchor, size: 0.9, colour });
    }
  }

  /** The axes, and the marks on them. */
  addFrame(view) {
    const { chart, x, y } = view;
    const yTicks = y.ticks(7);
    const [left, top] = [2.4 + widest(yTicks), this.height + 0.8];
    const frame = new Frame(x, y, left, top, this.width - left - 2, clamp(0.6 * this.width, 18, 25));
    const [right, bottom] = [left + frame.width, top + frame.height];
    for (const { value, text } of spaced(yTicks, frame.height)) {
      const height = frame.position(x.range[0], value)[1];
      this.addLine(GRID, [left, height], [right, height]);
      this.addText(left - 0.5, height + 0.35, text, { anchor: 1 });
    }
    this.addText(1.2, (top + bottom) / 2, chart.y.label, { anchor: 0.5, degrees: 90 });
    this.addXTicks(x.ticks(Math.floor(this.width / (chart.x.unit ? 8 : 6))), frame);
    this.addLine(FRAME, [left, top], [right, top], [right, bottom], [left, bottom], [left, top]);
    this.addText((left + right) / 2, this.height + 1.6, chart.x.label, { anchor: 0.5 });
    this.height += 2;
    this.frame = frame;
    for (const mark of chart.marks) if (isShown(view, mark)) this.addMark(mark, chart.columns, frame, true);
  }

  /** Rotates labels that would overlap. */
  addXTicks(allTicks, frame) {
    const ticks = spaced(allTicks, frame.width);
    const places = ticks.map((tick) => frame.position(tick.value, frame.y.range[0])[0]);
    const room = Math.min(frame.width, ...places.slice(1).map((place, at) => place - places[at]));
    const areRotated = widest(ticks) > room;
    const bottom = frame.top + frame.height;
    for (const [at, x] of places.entries()) {
      this.addLine(GRID, [x, frame.top], [x, bottom]);
      if (areRotated) this.addText(x + 0.35, bottom + 0.5, ticks[at].text, { anchor: 1, degrees: 90 });
      else this.addText(x, bottom + 1.4, ticks[at].text, { anchor: 0.5 });
    }
    this.height = bottom + (areRotated ? widest(ticks) + 0.5 : 1.4);
  }

  addKey(entry, columns, left, top) {
    for (const mark of entry.key)
      this.addMark(mark, columns, new Frame(UNIT_SCALE, UNIT_SCALE, left, top, 2.5, 1), false);
  }

  addLegend({ chart, shown }) {
    const room = this.width - 1;
    let left = room;
    for (const entry of shown.map((number) => chart.legend[number])) {
      const keyWidth = entry.key.length ? KEY_WIDTH : 0;
      const entryWidth = keyWidth + widthOf(entry.label) + 0.8;
      if (left + entryWidth > room) {
        left = 0;
        this.height += LINE_HEIGHT;
      }
      this.addKey(entry, chart.columns, left + 0.5, this.height - 0.85);
      for (const [at, line] of wrapped(entry.label, room - keyWidth).entries()) {
        if (at > 0) this.height += LINE_HEIGHT;
        this.addText(left + 0.5 + keyWidth, this.height, line);
      }
      left += entryWidth;
    }
  }
}

/** Appends an element, which is one of SVG if it or its parent is. Attributes without a value are left out. */
function add(parent, tag, attributes = {}, text = "") {
  const isDrawn = tag === "svg" || parent instanceof SVGElement;
  const element = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (value !== undefined) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

const inPixels = (length) => (PIXELS * length).toFixed(1);

function addShape(parent, shape) {
  const element = add(parent, shape.fill ? "polygon" : "polyline", {
    class: shape.isCurve ? "series" : undefined,
    fill: shape.fill ?? "none",
    stroke: shape.stroke,
    "stroke-width": shape.stroke && (PIXELS * shape.width).toPrecision(2),
    "stroke-dasharray": shape.dashes?.map((length) => inPixels(length * shape.width)).join(" ") || undefined,
    opacity: shape.opacity,
    points: shape.points.map((point) => point.map(inPixels).join(",")).join(" "),
  });
  if (shape.tooltip) add(element, "title", {}, shape.tooltip);
}

function addSvg(parent, picture, background) {
  const [width, height] = [picture.width, picture.height].map((length) => Math.round(PIXELS * length));
  const svg = add(parent, "svg", {
    viewBox: `0 0 ${width} ${height}`,
    width,
    height,
    role: "img",
    "aria-label": picture.title,
    "font-family": "Helvetica, Arial, sans-serif",
    "stroke-linejoin": "round",
  });
  if (background) add(svg, "rect", { width: "100%", height: "100%", fill: background });
  let clipped = null;
  for (const shape of picture.shapes) {
    if (shape.isClipped && !clipped) {
      const [x, y, width, height] = ["left", "top", "width", "height"].map((side) => inPixels(picture.frame[side]));
      clipped = add(svg, "svg", { x, y, width, height, viewBox: `${x} ${y} ${width} ${height}` });
    }
    if (!shape.isClipped) clipped = null;
    addShape(clipped ?? svg, shape);
  }
  for (const { words, anchor, size, degrees, colour, ...place } of picture.texts) {
    const [x, y] = [place.x, place.y].map(inPixels);
    const style = { "text-anchor": ["start", "middle", "end"][2 * anchor], "font-size": inPixels(size), fill: colour };
    add(svg, "text", { x, y, ...style, transform: degrees ? `rotate(${-degrees} ${x} ${y})` : undefined }, words);
  }
  return svg;
}
