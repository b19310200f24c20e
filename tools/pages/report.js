// Redraws each figure at its current width, with values under the pointer, zoom, and a choice of curves and x axis.

// Lengths are in units of the text's size.
const MIN_DRAG = 1;
const MIN_WIDTH = 20;
const charts = new Map();

/** A chart is parsed when it is first shown. */
function chartOf(number) {
  if (!charts.has(number)) charts.set(number, JSON.parse(document.getElementById(`chart-${number}`).textContent));
  return charts.get(number);
}

const hasSamples = (chart, entry) => chart.columns[entry.x].length > 0;

function addKey(parent, chart, entry) {
  const picture = new Picture("", entry.key.length ? 2.5 : 0);
  picture.height = 1;
  picture.addKey(entry, chart.columns, 0, 0);
  addSvg(parent, picture).setAttribute("aria-hidden", true);
}

class LivePlot {
  constructor(figure) {
    this.box = figure.querySelector(".plot");
    this.choices = JSON.parse(figure.dataset.views); // one for each x axis
    this.links = [...figure.querySelectorAll("a[download]")].map((link) => ({
      link,
      saved: link.getAttribute("href"),
    }));
    this.choice = this.choices[0];
    this.isolated = new Set(); // of names; all curves show while it is empty
    this.zoom = null;
    new ResizeObserver(() => this.box.clientWidth !== this.width && this.draw()).observe(this.box);
  }

  get view() {
    const chart = chartOf(this.choice.chart);
    const chosen = chart.legend.filter((entry) => this.isolated.has(entry.name));
    const isListed = (entry) => !chosen.length || chosen.includes(entry) || !hasSamples(chart, entry);
    const rangeOf = (letter) => {
      if (this.zoom) return this.zoom[letter];
      const ends = chosen.flatMap((entry) => entry.ranges[letter]);
      return chosen.length ? [Math.min(...ends), Math.max(...ends)] : chart[letter].range;
    };
    return {
      chart,
      x: new Scale(chart.x, rangeOf("x")),
      y: new Scale(chart.y, rangeOf("y")),
      shown: [...chart.legend.keys()].filter((number) => isListed(chart.legend[number])),
      isZoomed: this.zoom !== null,
    };
  }

  /** Applies a change and redraws, keeping the keyboard focus. */
  change(action) {
    const place = [...this.box.querySelectorAll("button")].indexOf(document.activeElement);
    action();
    this.draw();
    this.updateLinks();
    this.box.querySelectorAll("button")[place]?.focus({ preventScroll: true });
  }

  updateLinks() {
    const isPart = this.zoom !== null || this.isolated.size > 0;
    const isAsSaved = !isPart && this.choice === this.choices[0];
    for (const { link, saved } of this.links) {
      const ending = link.download.split(".").at(-1);
      link.download = `${this.choice.file}${isPart ? "-part" : ""}.${ending}`;
      link.href = isAsSaved ? saved : WRITERS[ending](this.view);
    }
  }

  addButton(parent, isPressed, text, action) {
    const button = add(parent, "button", { "aria-pressed": isPressed }, text);
    button.onclick = () => this.change(action);
    return button;
  }

  draw() {
    const { view } = this;
    const hasCurves = view.chart.legend.some((entry) => hasSamples(view.chart, entry));
    this.width = this.box.clientWidth;
    this.box.replaceChildren();
    add(this.box, "h3", {}, view.chart.title);
    if (hasCurves) this.drawChoices();
    const picture = new Picture(view.chart.title, Math.max(this.width / PIXELS, MIN_WIDTH));
    picture.addFrame(view);
    const svg = addSvg(this.box, picture);
    this.drawLegend(view);
    for (const remark of view.chart.remarks) add(this.box, "p", { class: "remark" }, remark);
    if (hasCurves) this.followPointer(svg, view, picture.frame);
  }

  drawChoices() {
    const costs = add(this.box, "div", { class: "costs" });
    for (const choice of this.choices.length > 1 ? this.choices : []) {
      this.addButton(costs, choice === this.choice, choice.x, () => Object.assign(this, { choice, zoom: null }));
    }
    const zoomOut = this.addButton(costs, false, "zoom out", () => Object.assign(this, { zoom: null }));
    zoomOut.style.visibility = this.zoom ? "" : "hidden";
  }

  drawLegend({ chart, shown }) {
    const legend = add(this.box, "div", { class: "legend" });
    for (const [number, entry] of chart.legend.entries()) {
      const toggle = () => this.isolated.delete(entry.name) || this.isolated.add(entry.name);
      const item = hasSamples(chart, entry)
        ? this.addButton(legend, shown.includes(number), "", toggle)
        : add(legend, "span");
      item.title = entry.name;
      if (entry.key.length) addKey(item, chart, entry);
      item.append(entry.label);
    }
  }

  /** Lists, nearest first, the sample of each curve that lies closest to the pointer's x. Returns the first one's place. */
  showValues(readout, { chart, x, y, shown }, frame, [across, down]) {
    const placeOf = (sample) => frame.position(sample.x, sample.y);
    const gap = (sample) => Math.abs(placeOf(sample)[0] - across);
    const distance = ({ sample }) => Math.hypot(gap(sample), placeOf(sample)[1] - down);
    const closest = (entry) =>
      samplesOf(entry, chart.columns).reduce((best, each) => (gap(each) < gap(best) ? each : best));
    const entries = shown.map((number) => chart.legend[number]).filter((entry) => hasSamples(chart, entry));
    const nearest = entries
      .map((entry) => ({ entry, sample: closest(entry) }))
      .sort((a, b) => distance(a) - distance(b));
    readout.replaceChildren();
    readout.hidden = false;
    for (const { entry, sample } of nearest.slice(0, 4)) {
      const row = add(readout, "div");
      addKey(row, chart, entry);
      const band = sample.high > sample.low ? ` (${y.text(sample.low)} to ${y.text(sample.high)})` : "";
      row.append(` ${entry.label}: `);
      add(row, "b", {}, y.text(sample.y));
      row.append(`${band} at ${chart.x.label} ${x.text(sample.x, 6)} ${sample.remark}`);
    }
    const isOnLeft = PIXELS * across < this.width / 2;
    Object.assign(readout.style, { left: isOnLeft ? "" : "0", right: isOnLeft ? "0" : "" });
    return placeOf(nearest[0].sample);
  }

  /** A drag that is narrow in one direction leaves that axis as it is. */
  zoomTo(frame, from, to) {
    const corners = [frame.valuesAt(...from), frame.valuesAt(...to)];
    const isDragged = (side) => Math.abs(from[side] - to[side]) >= MIN_DRAG;
    if (!isDragged(0) && !isDragged(1)) return;
    const rangeOf = (scale, side) =>
      isDragged(side) ? corners.map((corner) => corner[side]).sort((a, b) => a - b) : scale.range;
    const zoom = { x: rangeOf(frame.x, 0), y: rangeOf(frame.y, 1) };
    const isTooFine = Object.values(zoom).some(([low, high]) => high - low < 1e-7 * Math.abs(high));
    this.change(() => Object.assign(this, { zoom: isTooFine ? this.zoom : zoom }));
  }

  followPointer(svg, view, frame) {
    const readout = add(this.box, "div", { class: "readout", hidden: "" });
    const cursor = add(svg, "path", { fill: "none", stroke: INK });
    const placeOf = (pointer) => {
      const corner = svg.getBoundingClientRect();
      return [(pointer.clientX - corner.left) / PIXELS, (pointer.clientY - corner.top) / PIXELS];
    };
    const pointAt = (place) => {
      const [x, y] = this.showValues(readout, view, frame, place).map(inPixels);
      cursor.setAttribute("d", `M${x} ${y}m-6 0a6 6 0 1 0 12 0a6 6 0 1 0-12 0`);
    };
    let start = null;
    svg.classList.add("live");
    svg.onpointerdown = (pointer) => {
      start = placeOf(pointer);
      svg.setPointerCapture(pointer.pointerId);
      pointAt(start);
    };
    svg.onpointermove = (pointer) => {
      if (!start) return pointAt(placeOf(pointer));
      const [left, top, right, bottom] = [...start, ...placeOf(pointer)].map(inPixels);
      readout.hidden = true;
      cursor.setAttribute("d", `M${left} ${top}H${right}V${bottom}H${left}z`);
    };
    svg.onpointerup = (pointer) => {
      if (start) this.zoomTo(frame, start, placeOf(pointer));
      start = null;
    };
    svg.onpointercancel = () => {
      start = null;
    };
    svg.onpointerleave = (pointer) => {
      if (pointer.pointerType === "touch") return;
      readout.hidden = true;
      cursor.removeAttribute("d");
    };
    svg.ondblclick = () => this.change(() => Object.assign(this, { zoom: null }));
  }
}

const plots = [...document.querySelectorAll("figure[data-views]")].map((figure) => new LivePlot(figure));
for (const plot of plots) plot.draw();
for (const hint of document.querySelectorAll(".with-script")) hint.hidden = false;
