// Redraws each plot at its current width, with values under the pointer, zoom, and a choice of curves and x axis.

const LETTER = 7; // an upper estimate of the mean letter width, in pixels
const MARKERS = ["m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0", "m-3.2-3.2h6.4v6.4h-6.4z", "m0-4.5l4.2 7.5h-8.4z",
  "m0-4.6l4.2 4.6l-4.2 4.6l-4.2-4.6z", "m0-4.2l4 2.9l-1.5 4.7h-5l-1.5-4.7z"];
const colourOf = (number) => `var(--c${number})`;
const widest = (ticks) => LETTER * Math.max(0, ...ticks.map((tick) => tick.text.length));

function add(parent, tag, attributes = {}, text = "") {
  const isDrawn = tag === "svg" || parent instanceof SVGElement;
  const element = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function addLine(parent, series, points, colour = series.colour) {
  const width = series.role === "mean" ? 1.8 : 1.3;
  const dashes = series.dashes.map((length) => length * width).join(" ");
  add(parent, "polyline", { points, fill: "none", stroke: colourOf(colour), "stroke-width": width, "stroke-dasharray": dashes });
}

function addMarker(parent, series, x, y, colour = series.colour) {
  if (series.role === "theory") return;
  const shape = series.role === "failed" ? "m-4-4l8 8m0-8l-8 8" : MARKERS[series.marker];
  const fill = series.marker % 2 ? "var(--paper)" : colourOf(colour);
  add(parent, "path", { d: `M${x} ${y}${shape}`, fill, stroke: colourOf(colour), "stroke-width": 1.4 });
}

function addKey(parent, series) {
  const key = add(parent, "svg", { width: 30, height: 12 });
  addLine(key, series, "0,6 30,6");
  addMarker(key, series, 15, 6);
}

class LivePlot {
  constructor(figure) {
    this.box = figure.querySelector(".plot");
    this.views = JSON.parse(figure.querySelector("script").textContent);
    for (const series of this.views.flatMap((view) => view.series)) {
      series.samples = series.samples.map(([x, y, low, high, colour, hasBlownUp, remark]) => ({ x, y, low, high, colour, hasBlownUp, remark }));
    }
    this.view = this.views[0];
    this.isolated = new Set(); // of names; all curves show while it is empty
    this.zoom = null;
    this.draw();
    new ResizeObserver(() => this.box.clientWidth !== this.width && this.draw()).observe(this.box);
  }

  get shown() {
    const chosen = this.view.series.filter((series) => this.isolated.has(series.name));
    return chosen.length ? chosen : this.view.series;
  }

  ranges() {
    const { x, y, series } = this.view;
    if (this.zoom) return this.zoom;
    if (this.shown.length === series.length) return { x: x.range, y: y.range };
    const samples = this.shown.flatMap((line) => line.samples);
    const sound = samples.filter((sample) => !sample.hasBlownUp);
    const ys = (sound.length ? sound : samples).flatMap((sample) => [y.isLog ? Math.max(sample.low, sample.y / 2) : sample.low, sample.high]);
    const keepsX = x.hasLimits || x.categories.length;
    return { x: keepsX ? x.range : Scale.around(x, samples.map((sample) => sample.x)), y: y.hasLimits ? y.range : Scale.around(y, ys) };
  }

  /** Applies a change and redraws, keeping the keyboard focus. */
  change(action) {
    const place = [...this.box.querySelectorAll("button")].indexOf(document.activeElement);
    action();
    this.draw();
    this.box.querySelectorAll("button")[place]?.focus({ preventScroll: true });
  }

  addButton(parent, isPressed, text, action) {
    const button = add(parent, "button", { "aria-pressed": isPressed }, text);
    button.onclick = () => this.change(action);
    return button;
  }

  draw() {
    this.width = this.box.clientWidth;
    this.box.replaceChildren();
    add(this.box, "h3", {}, this.view.title);
    this.drawCosts();
    this.drawFrame();
    for (const series of this.shown) this.drawSeries(series);
    this.drawLegend();
    for (const remark of this.view.remarks) add(this.box, "p", { class: "remark" }, remark);
    this.readout = add(this.box, "div", { class: "readout", hidden: "" });
    this.followPointer();
  }

  drawCosts() {
    const costs = add(this.box, "div", { class: "costs" });
    for (const view of this.views.length > 1 ? this.views : []) {
      this.addButton(costs, view === this.view, view.x.name, () => Object.assign(this, { view, zoom: null }));
    }
    this.addButton(costs, false, "zoom out", () => (this.zoom = null)).style.visibility = this.zoom ? "" : "hidden";
  }

  drawFrame() {
    const ranges = this.ranges();
    const [top, bottom, right] = [8, clamp(0.6 * this.width, 220, 320), this.width - 24];
    const y = (this.y = new Scale(this.view.y, ranges.y, bottom, top));
    const yTicks = y.ticks(7);
    const left = 26 + widest(yTicks);
    const x = (this.x = new Scale(this.view.x, ranges.x, left, right));
    const xTicks = x.ticks(Math.max(Math.floor((right - left) / 75), 3));
    const room = Math.min(right - left, ...xTicks.slice(1).map((tick, at) => x.pixel(tick.value) - x.pixel(xTicks[at].value)));
    const areUpright = widest(xTicks) > room;
    const height = bottom + 42 + (areUpright ? widest(xTicks) - 10 : 0);
    const svg = (this.svg = add(this.box, "svg", { width: this.width, height, viewBox: `0 0 ${this.width} ${height}`, role: "img", "aria-label": this.view.title }));
    const write = (text, across, down, anchor, degrees = 0) =>
      add(svg, "text", { "text-anchor": anchor, transform: `translate(${across} ${down}) rotate(${-degrees})` }, text);

    for (const { value, text } of yTicks) {
      add(svg, "path", { d: `M${left} ${y.pixel(value)}H${right}`, stroke: "var(--rule)" });
      write(text, left - 6, y.pixel(value) + 4, "end");
    }
    for (const { value, text } of xTicks.filter((_, at) => at % Math.ceil(13 / room) === 0)) {
      add(svg, "path", { d: `M${x.pixel(value)} ${top}V${bottom}`, stroke: "var(--rule)" });
      if (areUpright) write(text, x.pixel(value) + 4, bottom + 6, "end", 90);
      else write(text, x.pixel(value), bottom + 17, "middle");
    }
    write(this.view.x.label, (left + right) / 2, height - 6, "middle");
    write(this.view.y.label, 12, (top + bottom) / 2, "middle", 90);
    const frame = { x: left, y: top, width: right - left, height: bottom - top };
    add(svg, "rect", { ...frame, fill: "none", stroke: "var(--faint)" });
    this.inside = add(svg, "svg", { ...frame, viewBox: Object.values(frame).join(" ") });
    if (this.view.target === null || !y.holds(this.view.target)) return;
    add(svg, "path", { d: `M${left} ${y.pixel(this.view.target)}H${right}`, stroke: "var(--faint)", "stroke-dasharray": "6 4" });
    write("target", right - 4, y.pixel(this.view.target) - 4, "end");
  }

  drawSeries(series) {
    const { x, y } = this;
    const group = add(this.inside, "g", { class: "series" });
    const point = (across, down) => `${x.pixel(across).toFixed(1)},${y.pixel(down).toFixed(1)}`;
    const edge = (side) => series.samples.map((sample) => point(sample.x, sample[side]));
    const hasCategories = this.view.x.categories.length > 0;
    if (!hasCategories) {
      add(group, "polygon", { points: [...edge("high"), ...edge("low").reverse()].join(" "), fill: colourOf(series.colour), opacity: 0.16 });
      addLine(group, series, edge("y").join(" "));
    }
    let nextMarker = x.first + 25 + 12 * (series.colour % 6);
    for (const sample of series.samples.filter((each) => x.holds(each.x))) {
      const ends = series.role === "theory" ? [point(sample.x - 0.35, sample.y), point(sample.x + 0.35, sample.y)] : [point(sample.x, sample.low), point(sample.x, sample.high)];
      if (hasCategories) addLine(group, series, ends.join(" "), sample.colour);
      const [across, down] = [x.pixel(sample.x), y.pixel(clamp(sample.y, ...y.range))];
      if (sample.remark) add(this.svg, "text", { x: across + 6, y: down, "font-size": 16 }, "*");
      const isDue = this.view.isFinal || series.samples.length <= 16 || across >= nextMarker;
      if (!(series.role === "failed" ? sample === series.samples.at(-1) : isDue && y.holds(sample.y))) continue;
      addMarker(this.svg, series, across, down, sample.colour);
      nextMarker = across + 80;
    }
  }

  drawLegend() {
    const legend = add(this.box, "div", { class: "legend" });
    if (this.view.legendTitle) add(legend, "div", { class: "small" }, this.view.legendTitle);
    for (const series of new Map(this.view.series.map((each) => [each.name, each])).values()) {
      const toggle = () => this.isolated.delete(series.name) || this.isolated.add(series.name);
      const button = this.addButton(legend, this.shown.includes(series), "", toggle);
      button.title = series.name;
      addKey(button, series);
      button.append(series.label);
    }
  }

  /** Lists, nearest first, the sample of each curve that lies closest to the pointer's x. */
  showValues(across, down) {
    const { x, y, readout } = this;
    const gap = (sample) => Math.abs(x.pixel(sample.x) - across);
    const distance = ({ sample }) => Math.hypot(gap(sample), y.pixel(sample.y) - down);
    const nearest = this.shown
      .map((series) => ({ series, sample: series.samples.reduce((best, sample) => (gap(sample) < gap(best) ? sample : best)) }))
      .sort((a, b) => distance(a) - distance(b))
      .slice(0, 4);
    readout.replaceChildren();
    readout.hidden = !nearest.length;
    for (const { series, sample } of nearest) {
      const row = add(readout, "div");
      addKey(row, series);
      const band = sample.high > sample.low ? ` (${y.text(sample.low)} to ${y.text(sample.high)})` : "";
      row.append(` ${series.label}: `);
      add(row, "b", {}, y.text(sample.y));
      row.append(`${band} at ${this.view.x.label} ${x.text(sample.x, 6)} ${sample.remark}`);
    }
    const isOnLeft = across < this.width / 2;
    Object.assign(readout.style, { left: isOnLeft ? "" : "0", right: isOnLeft ? "0" : "" });
    if (nearest.length) this.cursor.setAttribute("d", `M${x.pixel(nearest[0].sample.x) - 6} ${y.pixel(nearest[0].sample.y)}a6 6 0 1 0 12 0a6 6 0 1 0-12 0`);
  }

  /** A drag that is narrow in one direction leaves that axis as it is. */
  zoomTo(from, to) {
    const rangeOf = (scale, a, b) => (Math.abs(a - b) < 12 ? scale.range : [scale.value(a), scale.value(b)].sort((p, q) => p - q));
    const zoom = { x: rangeOf(this.x, from[0], to[0]), y: rangeOf(this.y, from[1], to[1]) };
    const isTooFine = Object.values(zoom).some(([low, high]) => high - low < 1e-7 * Math.abs(high));
    if (zoom.x === this.x.range && zoom.y === this.y.range) return;
    this.change(() => (this.zoom = isTooFine ? this.zoom : zoom));
  }

  followPointer() {
    const { svg } = this;
    const placeOf = (pointer) => [pointer.clientX - svg.getBoundingClientRect().left, pointer.clientY - svg.getBoundingClientRect().top];
    this.cursor = add(this.inside, "path", { fill: "none", stroke: "var(--ink)" });
    let start = null;
    svg.onpointerdown = (pointer) => {
      start = placeOf(pointer);
      svg.setPointerCapture(pointer.pointerId);
      this.showValues(...start);
    };
    svg.onpointermove = (pointer) => {
      const [across, down] = placeOf(pointer);
      if (!start) return this.showValues(across, down);
      this.readout.hidden = true;
      this.cursor.setAttribute("d", `M${start}H${across}V${down}H${start[0]}z`);
    };
    svg.onpointerup = (pointer) => {
      if (start) this.zoomTo(start, placeOf(pointer));
      start = null;
    };
    svg.onpointercancel = () => (start = null);
    svg.onpointerleave = (pointer) => {
      if (pointer.pointerType === "touch") return;
      this.readout.hidden = true;
      this.cursor.removeAttribute("d");
    };
    svg.ondblclick = () => this.change(() => (this.zoom = null));
  }
}

for (const figure of document.querySelectorAll(".plots figure")) new LivePlot(figure);
