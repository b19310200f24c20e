const byId = (id) => document.getElementById(id);
const events = trace.events.map(([number, parent, time, start, kind, node, peer, round, phase, detail, bits]) =>
  ({ number, parent, time, start, kind: trace.kinds[kind], node, peer, round, phase, detail, bits }));
const COLOURS = { delivery: "#0072b2", erasure: "#d55e00", drop: "#cc79a7", activation: "#009e73", compute: "#e69f00" };
const MOST_LANES = 300;
const LEFT = 64;
const TOP = 26;
const colourOf = (event) => COLOURS[event.kind] ?? "#444";
const isMessage = (event) => ["delivery", "erasure", "drop"].includes(event.kind);
const nodes = [...new Set(events.flatMap((event) => [event.node, event.peer]))].filter((node) => node >= 0).sort((a, b) => a - b);
const lanes = new Map(nodes.slice(0, MOST_LANES).map((node, lane) => [node, lane]));
const laneHeight = Math.max(14, Math.min(56, Math.floor(560 / Math.max(lanes.size, 1))));
const hidden = new Set();
const whole = [events.reduce((least, event) => Math.min(least, event.start), events[0]?.time ?? 0), events.at(-1)?.time ?? 0];
let view;
let chosen;
let moment = whole[0];

function timeText(ns) {
  const [unit, size] = [["s", 1e9], ["ms", 1e6], ["us", 1e3], ["ns", 1]].find(([, scale]) => Math.abs(ns) >= scale) ?? ["s", 1];
  return Number((ns / size).toPrecision(10)) + unit;
}

const plotWidth = () => byId("lanes").clientWidth - LEFT - 14;
const across = (time) => LEFT + plotWidth() * (time - view[0]) / (view[1] - view[0]);
const timeAt = (x) => view[0] + (x - LEFT) / plotWidth() * (view[1] - view[0]);
const down = (node) => TOP + (lanes.get(node) + 0.5) * laneHeight;
const visible = () => events.filter((event) => event.time >= view[0] && event.start <= view[1] && !hidden.has(event.kind) && lanes.has(event.node));

function penOf(id, height) {
  const canvas = byId(id);
  canvas.style.height = height + "px";
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

function line(pen, colour, width, x0, y0, x1, y1) {
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.beginPath();
  pen.moveTo(x0, y0);
  pen.lineTo(x1, y1);
  pen.stroke();
}

function label(pen, text, x, y, align, colour = "#1c2733") {
  pen.fillStyle = colour;
  pen.textAlign = align;
  pen.fillText(text, x, y);
}

function drawEvent(pen, event, width) {
  const [x, y, colour] = [across(event.time), down(event.node), colourOf(event)];
  pen.fillStyle = colour;
  if (event.kind === "compute") pen.fillRect(across(event.start), y - 3, Math.max(1, x - across(event.start)), 6);
  if (isMessage(event) && lanes.has(event.peer)) {
    pen.setLineDash(event.kind === "delivery" ? [] : [4, 3]);
    line(pen, colour + (width > 1 ? "" : "88"), width, across(event.start), down(event.peer), x, y);
    pen.setLineDash([]);
  }
  if (event.kind === "erasure" || event.kind === "drop") {
    line(pen, colour, 2, x - 4, y - 4, x + 4, y + 4);
    line(pen, colour, 2, x - 4, y + 4, x + 4, y - 4);
  } else if (event.kind === "delivery") {
    pen.fillRect(x - 2, y - 2, 4, 4);
  } else {
    pen.fillRect(x - 1, y - 6, 2, 12);
  }
}

function drawLanes() {
  const height = TOP + lanes.size * laneHeight + 6;
  const pen = penOf("lanes", height);
  const rough = (view[1] - view[0]) / 8;
  const step = Math.max(1, [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(rough))).find((size) => size >= rough));
  for (let tick = Math.ceil(Math.max(view[0], 0) / step) * step; tick <= view[1]; tick += step) {
    line(pen, "#eef1f4", 1, across(tick), TOP - 6, across(tick), height);
    label(pen, timeText(tick), across(tick), 11, "center");
  }
  for (const node of lanes.keys()) line(pen, "#d5dce3", 1, LEFT, down(node), LEFT + plotWidth(), down(node));
  for (const event of visible()) drawEvent(pen, event, 1);
  line(pen, "#000", 0.6, across(moment), TOP - 6, across(moment), height);
  if (chosen && lanes.has(chosen.node)) {
    drawEvent(pen, chosen, 2.5);
    pen.strokeStyle = "#000";
    pen.strokeRect(across(chosen.time) - 7, down(chosen.node) - 7, 14, 14);
  }
  pen.clearRect(0, TOP - 6, LEFT - 8, height);
  for (const node of lanes.keys()) label(pen, "node " + node, 4, down(node), "left");
}

function drawGraph() {
  byId("moment").textContent = trace.places.length ? "Messages under way at " + timeText(Math.round(moment)) : "This graph is not drawn";
  const pen = penOf("graph", trace.places.length ? 300 : 0);
  const at = (node) => trace.places[node].map((part) => 14 + 270 * part);
  if (!trace.places.length) return;
  for (const [from, to] of trace.links) line(pen, "#d5dce3", 1, ...at(from), ...at(to));
  for (const event of events) {
    if (!isMessage(event) || event.start > moment || event.time < moment || !trace.places[event.peer] || !trace.places[event.node]) continue;
    const [from, to] = [at(event.peer), at(event.node)];
    const part = 0.15 + 0.7 * (event.time > event.start ? (moment - event.start) / (event.time - event.start) : 1);
    line(pen, colourOf(event), 1.6, ...from, ...to);
    pen.fillStyle = colourOf(event);
    pen.fillRect(from[0] + part * (to[0] - from[0]) - 3, from[1] + part * (to[1] - from[1]) - 3, 6, 6);
  }
  trace.places.forEach((_, node) => {
    pen.fillStyle = node === chosen?.node ? "#000" : "#5a6773";
    pen.beginPath();
    pen.arc(...at(node), trace.places.length > 50 ? 2.5 : 9, 0, 2 * Math.PI);
    pen.fill();
    if (trace.places.length <= 50) label(pen, node, ...at(node), "center", "#fff");
  });
}

function drawLevels() {
  const count = Object.values(trace.levels)[0]?.length;
  if (!count) return;
  byId("channel").hidden = false;
  const row = 18;
  const userRow = 6 + 5 * Math.min(count, 8);
  const pen = penOf("levels", count * row + 10 + trace.links.length * userRow);
  const palette = ["#9ccbe8", "#f2b88c", "#8fd6c0", "#e8c1d8", "#f5d58c", "#c9ccd1", "#c5b8e8"];
  const shades = new Map();
  for (const users of Object.values(trace.levels).flat()) if (!shades.has(users.join())) shades.set(users.join(), palette[shades.size % palette.length]);
  for (const event of visible().filter((each) => isMessage(each) && each.round > 0)) {
    const x = across(event.start);
    const width = Math.max(across(event.time) - x - 1, 0.5);
    trace.levels[event.round].forEach((users, level) => {
      pen.fillStyle = users.length ? shades.get(users.join()) : "#fff";
      pen.fillRect(x, level * row + 2, width, row - 1);
      if (width > 14 * users.length) label(pen, users.join("⊕"), x + width / 2, level * row + 11, "center");
      const slice = (userRow - 6) / count;
      pen.fillStyle = level >= event.detail ? "#f3f5f7" : users.includes(event.node) ? "#0072b2" : "#b4bec8";
      pen.fillRect(x, count * row + 10 + event.node * userRow + level * slice, width, slice - 0.5);
    });
  }
  pen.clearRect(0, 0, LEFT - 8, byId("levels").clientHeight);
  for (let level = 0; level < count; level++) label(pen, "level " + level, 4, level * row + 11, "left");
  trace.links.forEach((_, user) => label(pen, "user " + user, 4, count * row + 7 + (user + 0.5) * userRow, "left"));
}

function draw() {
  drawLanes();
  drawLevels();
  drawGraph();
}

function choose(event) {
  if (!event) return;
  chosen = event;
  moment = event.time;
  const span = view[1] - view[0];
  if (moment < view[0] || moment > view[1]) view = [moment - span / 2, moment + span / 2];
  const fields = { ...event, time: timeText(event.time), start: timeText(event.start), peer: event.peer < 0 ? "none" : event.peer };
  byId("details").replaceChildren();
  for (const pair of Object.entries(fields)) {
    const row = byId("details").insertRow();
    for (const text of pair) row.insertCell().textContent = text;
  }
  byId("cause").disabled = !events.some((other) => other.number === event.parent);
  draw();
}

function zoom(factor, around = Math.min(Math.max(moment, view[0]), view[1])) {
  if ((view[1] - view[0]) * factor >= 4) view = view.map((end) => around + (end - around) * factor);
  draw();
}

function show(from, to) {
  const room = Math.max((to - from) / 50, 2);
  view = [from - room, to + room];
}

function click(x, y) {
  const distance = (event) => Math.hypot(across(event.time) - x, down(event.node) - y);
  const nearest = visible().reduce((best, event) => (!best || distance(event) < distance(best) ? event : best), undefined);
  if (nearest && distance(nearest) < 12) return choose(nearest);
  moment = timeAt(x);
  draw();
}

let drag;
byId("lanes").onpointerdown = (pointer) => { drag = { x: pointer.offsetX, view, moved: false }; };
byId("lanes").onpointermove = (pointer) => {
  if (!drag || !pointer.buttons || (!drag.moved && Math.abs(pointer.offsetX - drag.x) < 4)) return;
  drag.moved = true;
  view = drag.view.map((end) => end - (pointer.offsetX - drag.x) / plotWidth() * (drag.view[1] - drag.view[0]));
  draw();
};
byId("lanes").onclick = (pointer) => {
  if (!drag?.moved) click(pointer.offsetX, pointer.offsetY);
  drag = undefined;
};
byId("lanes").onwheel = (wheel) => {
  wheel.preventDefault();
  zoom(wheel.deltaY > 0 ? 1.25 : 0.8, timeAt(wheel.offsetX));
};
byId("in").onclick = () => zoom(0.5);
byId("out").onclick = () => zoom(2);
byId("all").onclick = () => { show(...whole); draw(); };
byId("cause").onclick = () => choose(events.find((event) => event.number === chosen.parent));
onkeydown = (key) => choose(events[events.indexOf(chosen) + { ArrowLeft: -1, ArrowRight: 1 }[key.key]]);
onresize = draw;

for (const kind of new Set(events.map((event) => event.kind))) {
  const box = Object.assign(document.createElement("input"), { type: "checkbox", checked: true });
  box.style.accentColor = colourOf({ kind });
  box.onchange = () => { hidden[box.checked ? "delete" : "add"](kind); draw(); };
  byId("kinds").appendChild(document.createElement("label")).append(box, kind);
}
byId("title").textContent = trace.id;
byId("about").textContent = [
  `${events.length} of ${trace.total} events.`,
  trace.cut ? "Choose another window with --time, --round or --event." : "",
  nodes.length > MOST_LANES ? `The first ${MOST_LANES} of ${nodes.length} nodes have lanes; choose others with --node.` : "",
  trace.loss,
].join(" ");
show(whole[0], events[Math.min(events.length - 1, 25 * lanes.size)]?.time ?? whole[1]);
draw();
choose(events.find(isMessage) ?? events[0]);
