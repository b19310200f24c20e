// A lane for each node. Only the lanes in sight are drawn, and many events are drawn as a summary.

const COLOURS = { delivery: "#2288cc", erasure: "#d55e00", drop: "#cc79a7", activation: "#009e73", halt: "#009e73", compute: "#e69f00", channel_use: "#8a6fd1" };
const AWAY = "#98a2ad";
const CRITICAL = "#e0245e";
const MOST_DRAWN_SINGLY = 4000;
const LEFT = 84;
const TOP = 24;

const themed = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const colourOfKind = (kind) => COLOURS[trace.kinds[kind]] ?? "#7b8794";
const present = new Set(trace.nodes);
const laneNodes = [...new Set([...trace.askedNodes, trace.hub, ...trace.nodes])].filter((node) => present.has(node));
const laneOf = new Int32Array((trace.nodes.at(-1) ?? 0) + 1);
laneNodes.forEach((node, lane) => (laneOf[node] = lane));
const laneHeight = clamp(Math.floor(480 / laneNodes.length), 16, 56);

/** The canvas as it was last drawn. */
const sight = { width: 1, height: 0, scrolled: 0, firstLane: 0, lastLane: 0, events: [], isSummary: false };
const across = (time) => LEFT + (sight.width * (time - state.view[0])) / (state.view[1] - state.view[0]);
const timeAt = (x) => state.view[0] + ((x - LEFT) / sight.width) * (state.view[1] - state.view[0]);
const down = (node) => TOP + (laneOf[node] + 0.5) * laneHeight - sight.scrolled;
const isInSight = (node) => laneOf[node] >= sight.firstLane && laneOf[node] <= sight.lastLane;

function penOf(id, height) {
  const canvas = byId(id);
  canvas.style.height = height + "px";
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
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

function label(pen, text, x, y, align, colour = themed("ink")) {
  pen.fillStyle = colour;
  pen.textAlign = align;
  pen.fillText(text, x, y);
}

/** The event's line or bar as [x0, y0, x1, y1], cut to a little beyond the view. */
function segmentOf(at) {
  const [x0, x1] = [across(events.start[at]), across(events.time[at])];
  const [y0, y1] = [down(isMessage(at) ? events.peer[at] : events.node[at]), down(events.node[at])];
  if (x0 === x1) return [x0, y0, x1, y1];
  const cut = (x) => clamp(x, -20, LEFT + sight.width + 40);
  const heightAt = (x) => y0 + ((y1 - y0) * (x - x0)) / (x1 - x0);
  return [cut(x0), heightAt(cut(x0)), cut(x1), heightAt(cut(x1))];
}

function drawEvent(pen, at, emphasis) {
  const [x0, y0, x, y] = segmentOf(at);
  const kind = events.kind[at];
  const colour = (pen.fillStyle = colourOfKind(kind));
  if (emphasis) line(pen, emphasis, kind === KIND.compute ? 10 : 3.5, x0, y0, x, y);
  if (kind === KIND.compute) pen.fillRect(x0, y - 3, Math.max(1, x - x0), 6);
  if (isMessage(at)) line(pen, colour + (kind === KIND.delivery ? "88" : ""), 1, x0, y0, x, y);
  if (kind === KIND.erasure || kind === KIND.drop) {
    line(pen, colour, 2, x - 4, y - 4, x + 4, y + 4);
    line(pen, colour, 2, x - 4, y + 4, x + 4, y - 4);
  } else if (kind === KIND.delivery) {
    pen.fillRect(x - 2, y - 2, 4, 4);
  } else {
    pen.fillRect(x - 1, y - 6, 2, 12);
  }
}

/** For each lane and strip of time: the share spent computing, and the arrivals, losses and channel uses. */
function drawSummary(pen) {
  const stripWidth = 4;
  const strips = Math.ceil(sight.width / stripWidth);
  const cells = (sight.lastLane - sight.firstLane + 1) * strips;
  const [computing, arrivals, losses, uses] = Array.from({ length: 4 }, () => new Float32Array(cells));
  const perTime = sight.width / stripWidth / (state.view[1] - state.view[0]);
  const stripOf = (time) => clamp((time - state.view[0]) * perTime, 0, strips - 1e-6);
  for (const at of sight.events) {
    if (!isInSight(events.node[at])) continue;
    const row = (laneOf[events.node[at]] - sight.firstLane) * strips;
    const [kind, end] = [events.kind[at], stripOf(events.time[at])];
    if (kind === KIND.compute) {
      for (let from = stripOf(events.start[at]); from < end; from = Math.floor(from) + 1) computing[row + Math.floor(from)] += Math.min(end, Math.floor(from) + 1) - from;
    } else if (events.time[at] <= state.view[1]) {
      if (kind <= KIND.drop) arrivals[row + Math.floor(end)]++;
      if (kind === KIND.erasure || kind === KIND.drop) losses[row + Math.floor(end)]++;
      if (kind === KIND.channel_use) uses[row + Math.floor(end)]++;
    }
  }
  const half = laneHeight / 2 - 1.5;
  for (let lane = sight.firstLane; lane <= sight.lastLane; lane++) {
    const ofLane = (values) => values.subarray((lane - sight.firstLane) * strips, (lane - sight.firstLane + 1) * strips);
    const drawBars = (values, most, height, colour) => {
      pen.fillStyle = colour;
      ofLane(values).forEach((value, strip) => value && pen.fillRect(LEFT + strip * stripWidth, down(laneNodes[lane]), stripWidth, height * Math.min(value / most, 1)));
    };
    const mostArrivals = Math.max(...ofLane(arrivals));
    drawBars(computing, 1, -half, COLOURS.compute);
    drawBars(uses, Math.max(...ofLane(uses)), half, COLOURS.channel_use + "88");
    drawBars(arrivals, mostArrivals, half, COLOURS.delivery);
    drawBars(losses, mostArrivals, half, COLOURS.erasure);
  }
}

function drawAbsences(pen) {
  pen.fillStyle = AWAY;
  for (const [node, leaves, returns] of absences) {
    if (!isInSight(node) || returns < state.view[0] || leaves > state.view[1]) continue;
    const [from, to] = [leaves, returns].map((time) => across(clamp(time, ...state.view)));
    const height = sight.isSummary ? laneHeight / 2 : 10;
    pen.fillRect(from, down(node) - (sight.isSummary ? height : 5), to - from, height);
  }
}

function ticksOfView() {
  const [from, to] = state.view;
  const rough = ((to - from) * (40 + 7 * timeText(to).length)) / sight.width;
  const step = Math.max(1, [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(rough))).find((size) => size >= rough));
  const first = Math.ceil(Math.max(from, 0) / step);
  return Array.from({ length: 30 }, (_, at) => (first + at) * step).filter((tick) => tick <= to);
}

function measureSight() {
  const whole = TOP + laneNodes.length * laneHeight + 4;
  sight.height = Math.min(whole, Math.floor(0.62 * innerHeight));
  byId("spacer").style.height = whole - sight.height + "px";
  sight.width = byId("lanes").clientWidth - LEFT - 14;
  sight.scrolled = byId("scroll").scrollTop;
  sight.firstLane = Math.floor(sight.scrolled / laneHeight);
  sight.lastLane = Math.min(Math.floor((sight.scrolled + sight.height - TOP) / laneHeight), laneNodes.length - 1);
  const during = eventsDuring(...state.view);
  let count = 0;
  for (const at of during) if (isInSight(events.node[at]) || (isMessage(at) && isInSight(events.peer[at]))) during[count++] = at;
  sight.events = during.subarray(0, count);
  sight.isSummary = count > MOST_DRAWN_SINGLY;
}

function drawLanes() {
  measureSight();
  const pen = penOf("lanes", sight.height);
  const [ink, rule] = [themed("ink"), themed("rule")];
  const nodes = laneNodes.slice(sight.firstLane, sight.lastLane + 1);
  const ticks = ticksOfView();
  for (const tick of ticks) line(pen, rule, 0.6, across(tick), TOP, across(tick), sight.height);
  for (const node of nodes) line(pen, rule, 1, LEFT, down(node), LEFT + sight.width, down(node));
  if (sight.isSummary) drawSummary(pen);
  else for (const at of sight.events) drawEvent(pen, at, events.isCritical[at] ? CRITICAL : null);
  drawAbsences(pen);
  line(pen, ink, 0.6, across(state.moment), TOP, across(state.moment), sight.height);
  if (state.chosen >= 0) {
    drawEvent(pen, state.chosen, ink);
    pen.strokeStyle = ink;
    pen.lineWidth = 1.5;
    pen.strokeRect(across(events.time[state.chosen]) - 7, down(events.node[state.chosen]) - 7, 14, 14);
  }
  pen.clearRect(0, 0, LEFT - 8, sight.height);
  for (const node of nodes) label(pen, nameOfNode(node), 4, down(node), "left", ink);
  pen.clearRect(0, 0, LEFT + sight.width + 14, TOP - 4);
  for (const tick of ticks) label(pen, timeText(tick), across(tick), 11, "center", ink);
}

/** The event whose mark, bar or line is nearest, if any is near. Marks come before lines. */
function eventAt(x, y) {
  let [nearest, least] = [-1, 9];
  for (const at of sight.events) {
    const [x0, y0, x1, y1] = segmentOf(at);
    const along = clamp(((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / ((x1 - x0) ** 2 + (y1 - y0) ** 2 || 1), 0, 1);
    const toLine = Math.hypot(x0 + along * (x1 - x0) - x, y0 + along * (y1 - y0) - y) + (isMessage(at) ? 4 : 3);
    // An update's mark is taller than that of the arrival which brought it about.
    const reach = isMessage(at) ? 2 : 6;
    const toMark = Math.hypot(x1 - x, Math.max(Math.abs(y1 - y) - reach, 0)) + reach / 20;
    if (Math.min(toLine, toMark) < least) [nearest, least] = [at, Math.min(toLine, toMark)];
  }
  return nearest;
}
