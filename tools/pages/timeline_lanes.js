// A lane for each node. Only visible lanes are drawn, and large numbers of events are summarized.

const COLOURS = {
  delivery: "#2288cc",
  erasure: "#d55e00",
  drop: "#cc79a7",
  activation: "#009e73",
  halt: "#009e73",
  compute: "#e69f00",
  channel_use: "#8a6fd1",
  link_up: "#44aa99",
  link_down: "#882255",
};
const AWAY = "#98a2ad";
const UNUSED = "#a08c2c";
const CRITICAL = "#e0245e";
const MAX_DRAWN_SINGLY = 4000;
const LEFT = 84;
const TOP = 24;

const themed = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const colourOfKind = (kind) => COLOURS[trace.kinds[kind]] ?? "#7b8794";
const colourOfEvent = (at) => (events.disuse[at] ? UNUSED : colourOfKind(events.kind[at]));
const present = new Set(trace.nodes);
const laneNodes = [...new Set([...trace.askedNodes, trace.hub, ...trace.nodes])].filter((node) => present.has(node));
const laneOf = new Int32Array((trace.nodes.at(-1) ?? 0) + 1);
for (const [lane, node] of laneNodes.entries()) laneOf[node] = lane;
const laneHeight = clamp(Math.floor(480 / laneNodes.length), 16, 56);

/** The canvas as it was last drawn. */
const viewport = { width: 1, height: 0, scrolled: 0, firstLane: 0, lastLane: 0, events: [], isSummary: false };
const across = (time) => LEFT + (viewport.width * (time - state.view[0])) / (state.view[1] - state.view[0]);
const timeAt = (x) => state.view[0] + ((x - LEFT) / viewport.width) * (state.view[1] - state.view[0]);
const down = (node) => TOP + (laneOf[node] + 0.5) * laneHeight - viewport.scrolled;
const isVisible = (node) => laneOf[node] >= viewport.firstLane && laneOf[node] <= viewport.lastLane;

function contextOf(id, height) {
  const canvas = byId(id);
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "11px sans-serif";
  context.textBaseline = "middle";
  return context;
}

function line(context, colour, width, x0, y0, x1, y1) {
  context.strokeStyle = colour;
  context.lineWidth = width;
  context.beginPath();
  context.moveTo(x0, y0);
  context.lineTo(x1, y1);
  context.stroke();
}

function label(context, text, x, y, align, colour = themed("ink")) {
  context.fillStyle = colour;
  context.textAlign = align;
  context.fillText(text, x, y);
}

/** The event's line or bar as [x0, y0, x1, y1], cut to a little beyond the view. */
function segmentOf(at) {
  const [x0, x1] = [across(events.start[at]), across(events.time[at])];
  const [y0, y1] = [down(isMessage(at) ? events.peer[at] : events.node[at]), down(events.node[at])];
  if (x0 === x1) return [x0, y0, x1, y1];
  const cut = (x) => clamp(x, -20, LEFT + viewport.width + 40);
  const heightAt = (x) => y0 + ((y1 - y0) * (x - x0)) / (x1 - x0);
  return [cut(x0), heightAt(cut(x0)), cut(x1), heightAt(cut(x1))];
}

/** A bracket between the two nodes' lanes, which opens where their link comes up and closes where it goes down. */
function drawLinkChange(context, colour, x, heights, isUp) {
  line(context, colour, 1, x, heights[0], x, heights[1]);
  for (const y of heights) line(context, colour, 2.5, x, y, x + (isUp ? 6 : -6), y);
}

function drawEvent(context, at, emphasis) {
  const [x0, y0, x, y] = segmentOf(at);
  const kind = events.kind[at];
  const colour = colourOfEvent(at);
  context.fillStyle = colour;
  if (emphasis) line(context, emphasis, kind === KIND.compute ? 10 : 3.5, x0, y0, x, y);
  if (kind === KIND.compute) context.fillRect(x0, y - 3, Math.max(1, x - x0), 6);
  context.setLineDash(events.disuse[at] ? [4, 3] : []);
  if (isMessage(at))
    line(context, colour + (kind === KIND.delivery && !events.disuse[at] ? "88" : ""), 1, x0, y0, x, y);
  context.setLineDash([]);
  if (events.disuse[at]) {
    context.lineWidth = 1.5;
    context.strokeRect(x - 3, y - 3, 6, 6);
  } else if (kind === KIND.erasure || kind === KIND.drop) {
    line(context, colour, 2, x - 4, y - 4, x + 4, y + 4);
    line(context, colour, 2, x - 4, y + 4, x + 4, y - 4);
  } else if ((kind === KIND.link_up || kind === KIND.link_down) && events.peer[at] >= 0) {
    drawLinkChange(context, colour, x, [y, down(events.peer[at])], kind === KIND.link_up);
  } else if (kind === KIND.delivery) {
    context.fillRect(x - 2, y - 2, 4, 4);
  } else {
    context.fillRect(x - 1, y - 6, 2, 12);
  }
}

/** For each lane and strip of time: the share spent computing, and the arrivals, losses and channel uses. */
function drawSummary(context) {
  const stripWidth = 4;
  const strips = Math.ceil(viewport.width / stripWidth);
  const cells = (viewport.lastLane - viewport.firstLane + 1) * strips;
  const [computing, arrivals, losses, uses] = Array.from({ length: 4 }, () => new Float32Array(cells));
  const perTime = viewport.width / stripWidth / (state.view[1] - state.view[0]);
  const stripOf = (time) => clamp((time - state.view[0]) * perTime, 0, strips - 1e-6);
  for (const at of viewport.events) {
    if (!isVisible(events.node[at])) continue;
    const row = (laneOf[events.node[at]] - viewport.firstLane) * strips;
    const [kind, end] = [events.kind[at], stripOf(events.time[at])];
    if (kind === KIND.compute) {
      for (let from = stripOf(events.start[at]); from < end; from = Math.floor(from) + 1)
        computing[row + Math.floor(from)] += Math.min(end, Math.floor(from) + 1) - from;
    } else if (events.time[at] <= state.view[1]) {
      if (kind <= KIND.drop) arrivals[row + Math.floor(end)]++;
      if (kind === KIND.erasure || kind === KIND.drop || events.disuse[at]) losses[row + Math.floor(end)]++;
      if (kind === KIND.channel_use) uses[row + Math.floor(end)]++;
    }
  }
  const half = laneHeight / 2 - 1.5;
  for (let lane = viewport.firstLane; lane <= viewport.lastLane; lane++) {
    const ofLane = (values) =>
      values.subarray((lane - viewport.firstLane) * strips, (lane - viewport.firstLane + 1) * strips);
    const drawBars = (values, maxCount, height, colour) => {
      context.fillStyle = colour;
      for (const [strip, value] of ofLane(values).entries()) {
        if (value)
          context.fillRect(
            LEFT + strip * stripWidth,
            down(laneNodes[lane]),
            stripWidth,
            height * Math.min(value / maxCount, 1),
          );
      }
    };
    const mostArrivals = Math.max(...ofLane(arrivals));
    drawBars(computing, 1, -half, COLOURS.compute);
    drawBars(uses, Math.max(...ofLane(uses)), half, `${COLOURS.channel_use}88`);
    drawBars(arrivals, mostArrivals, half, COLOURS.delivery);
    drawBars(losses, mostArrivals, half, COLOURS.erasure);
  }
}

function drawAbsences(context) {
  context.fillStyle = AWAY;
  for (const [node, leaves, returns] of absences) {
    if (!isVisible(node) || returns < state.view[0] || leaves > state.view[1]) continue;
    const [from, to] = [leaves, returns].map((time) => across(clamp(time, ...state.view)));
    const height = viewport.isSummary ? laneHeight / 2 : 10;
    context.fillRect(from, down(node) - (viewport.isSummary ? height : 5), to - from, height);
  }
}

function ticksOfView() {
  const [from, to] = state.view;
  const rough = ((to - from) * (40 + 7 * timeText(to).length)) / viewport.width;
  const step = Math.max(
    1,
    [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(rough))).find((size) => size >= rough),
  );
  const first = Math.ceil(Math.max(from, 0) / step);
  return Array.from({ length: 30 }, (_, at) => (first + at) * step).filter((tick) => tick <= to);
}

function measureViewport() {
  const whole = TOP + laneNodes.length * laneHeight + 4;
  viewport.height = Math.min(whole, Math.floor(0.62 * innerHeight));
  byId("spacer").style.height = `${whole - viewport.height}px`;
  viewport.width = byId("lanes").clientWidth - LEFT - 14;
  viewport.scrolled = byId("scroll").scrollTop;
  viewport.firstLane = Math.floor(viewport.scrolled / laneHeight);
  viewport.lastLane = Math.min(
    Math.floor((viewport.scrolled + viewport.height - TOP) / laneHeight),
    laneNodes.length - 1,
  );
  const during = eventsDuring(...state.view);
  let count = 0;
  for (const at of during)
    if (isVisible(events.node[at]) || (isMessage(at) && isVisible(events.peer[at]))) during[count++] = at;
  viewport.events = during.subarray(0, count);
  viewport.isSummary = count > MAX_DRAWN_SINGLY;
}

function drawLanes() {
  measureViewport();
  const context = contextOf("lanes", viewport.height);
  const [ink, rule] = [themed("ink"), themed("rule")];
  const nodes = laneNodes.slice(viewport.firstLane, viewport.lastLane + 1);
  const ticks = ticksOfView();
  for (const tick of ticks) line(context, rule, 0.6, across(tick), TOP, across(tick), viewport.height);
  for (const node of nodes) line(context, rule, 1, LEFT, down(node), LEFT + viewport.width, down(node));
  if (viewport.isSummary) drawSummary(context);
  else for (const at of viewport.events) drawEvent(context, at, events.isCritical[at] ? CRITICAL : null);
  drawAbsences(context);
  line(context, ink, 0.6, across(state.moment), TOP, across(state.moment), viewport.height);
  if (state.chosen >= 0) {
    drawEvent(context, state.chosen, ink);
    context.strokeStyle = ink;
    context.lineWidth = 1.5;
    context.strokeRect(across(events.time[state.chosen]) - 7, down(events.node[state.chosen]) - 7, 14, 14);
  }
  context.clearRect(0, 0, LEFT - 8, viewport.height);
  for (const node of nodes) label(context, nameOfNode(node), 4, down(node), "left", ink);
  context.clearRect(0, 0, LEFT + viewport.width + 14, TOP - 4);
  for (const tick of ticks) label(context, timeText(tick), across(tick), 11, "center", ink);
}

/** The event whose mark, bar or line is nearest, if any is near. Marks come before lines. */
function eventAt(x, y) {
  let [nearest, minimum] = [-1, 9];
  for (const at of viewport.events) {
    const [x0, y0, x1, y1] = segmentOf(at);
    const along = clamp(((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / ((x1 - x0) ** 2 + (y1 - y0) ** 2 || 1), 0, 1);
    const toLine = Math.hypot(x0 + along * (x1 - x0) - x, y0 + along * (y1 - y0) - y) + (isMessage(at) ? 4 : 3);
    // An update's mark is taller than that of the arrival that caused it.
    const reach = isMessage(at) ? 2 : 6;
    const toMark = Math.hypot(x1 - x, Math.max(Math.abs(y1 - y) - reach, 0)) + reach / 20;
    if (Math.min(toLine, toMark) < minimum) [nearest, minimum] = [at, Math.min(toLine, toMark)];
  }
  return nearest;
}
