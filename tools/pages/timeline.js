// Pointer and keyboard handling.

let isDrawDue = false;

/** Draws at most once per frame. */
function redraw() {
  if (isDrawDue) return;
  isDrawDue = true;
  requestAnimationFrame(() => {
    isDrawDue = false;
    drawLanes();
    drawKey();
    drawLevels();
    drawGraph();
    document.body.dataset.ready = "yes";
  });
}

const spanOfView = () => state.view[1] - state.view[0];

function setView(from, to) {
  const isTooFine = to - from < Math.max(4, to * 1e-13);
  if (!isTooFine && to - from < 1e19) state.view = [from, to];
  redraw();
}

function show(from, to) {
  const room = Math.max((to - from) / 50, 2, to * 1e-13);
  setView(from - room, to + room);
}

const pan = (share) => setView(...state.view.map((end) => end + share * spanOfView()));

function zoom(factor, around) {
  const isMomentInView = state.moment >= state.view[0] && state.moment <= state.view[1];
  const centre = around ?? (isMomentInView ? state.moment : state.view[0] + spanOfView() / 2);
  setView(...state.view.map((end) => centre + (end - centre) * factor));
}

function moveTo(time) {
  state.moment = time;
  if (time < state.view[0] || time > state.view[1]) setView(time - spanOfView() / 2, time + spanOfView() / 2);
  redraw();
}

function scrollToLane(node) {
  const top = laneOf[node] * laneHeight;
  const room = viewport.height - TOP - laneHeight;
  if (top < byId("scroll").scrollTop || top > byId("scroll").scrollTop + room)
    byId("scroll").scrollTop = top - room / 2;
}

/** Returns whether there is such an event. */
function choose(at, movesView = true) {
  if (!(at >= 0 && at < events.count)) return false;
  state.chosen = at;
  showDetails(at);
  if (movesView) scrollToLane(events.node[at]);
  moveTo(movesView ? events.time[at] : clamp(events.time[at], ...state.view));
  return true;
}

function nextShown(from, direction) {
  let at = from;
  while (at >= 0 && at < events.count && !isShown(at)) at += direction;
  return at;
}

const step = (direction) => choose(nextShown(state.chosen + direction, direction));

/** Returns whether the page has that time, event, round or node. */
function goTo(text) {
  const [, word, digits, unit] =
    text
      .trim()
      .toLowerCase()
      .match(/^(#|event|round|use|node|user|server)?\s*([\d.]+(?:e-?\d+)?)\s*(ns|[uµ]s|ms|s|min|h)?$/) ?? [];
  const number = Number(digits);
  if (unit) {
    const time = Math.round(number * { ns: 1, us: 1e3, µs: 1e3, ms: 1e6, s: 1e9, min: 6e10, h: 36e11 }[unit]);
    if (!(time >= trace.window[0] && time <= events.time.at(-1))) return false;
    choose(nextShown(firstFrom(events.time, time), 1));
    moveTo(time);
    return true;
  }
  if (word === "round" || word === "use")
    return choose(events.round.findIndex((round, at) => round === number && isShown(at)));
  if (!["node", "user", "server"].includes(word)) return choose(placeOfNumber(number));
  if (present.has(number)) scrollToLane(number);
  return present.has(number);
}

function followPointer(canvas) {
  let drag = null;
  canvas.onpointerdown = (pointer) => (drag = { x: pointer.offsetX, view: state.view, hasMoved: false });
  canvas.onpointermove = (pointer) => {
    if (!drag || !pointer.buttons || (!drag.hasMoved && Math.abs(pointer.offsetX - drag.x) < 4)) return;
    drag.hasMoved = true;
    setView(...drag.view.map((end) => end - ((pointer.offsetX - drag.x) / viewport.width) * spanOfView()));
  };
  canvas.onclick = ({ offsetX, offsetY }) => {
    if (!drag?.hasMoved && !(canvas.id === "lanes" && choose(eventAt(offsetX, offsetY), false)))
      moveTo(timeAt(offsetX));
    drag = null;
  };
  canvas.onwheel = (wheel) => {
    if (wheel.offsetX < LEFT) return; // over the names, it scrolls
    wheel.preventDefault();
    if (Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)) pan(wheel.deltaX / viewport.width);
    else zoom(wheel.deltaY > 0 ? 1.25 : 0.8, timeAt(wheel.offsetX));
  };
}

function followKeys() {
  const scrollLanes = (lanes) => (byId("scroll").scrollTop += lanes * laneHeight);
  const actions = {
    arrowleft: () => step(-1),
    arrowright: () => step(1),
    arrowup: () => scrollLanes(-5),
    arrowdown: () => scrollLanes(5),
    a: () => pan(-0.25),
    d: () => pan(0.25),
    w: () => zoom(0.5),
    s: () => zoom(2),
    "+": () => zoom(0.5),
    "=": () => zoom(0.5),
    "-": () => zoom(2),
    0: () => show(...trace.window),
    c: () => choose(causeOf(state.chosen)),
    g: () => byId("goto").select(),
    e: () => choose(effectsOf(state.chosen)[0]),
    n: () => choose(nextSibling(state.chosen)),
  };
  window.onkeydown = (press) => {
    const action = actions[press.key.toLowerCase()];
    if (!action || press.target === byId("goto") || press.ctrlKey || press.metaKey || press.altKey) return;
    press.preventDefault();
    action();
  };
  byId("goto").onkeydown = (press) => {
    if (press.key !== "Enter" && press.key !== "Escape") return;
    const isDone = press.key === "Escape" || goTo(byId("goto").value);
    byId("answer").textContent = isDone ? "" : "Not on this page. Try 1.5s, #120, round 7 or node 3.";
    if (isDone) byId("goto").blur();
  };
  for (const [id, key] of Object.entries({ in: "w", out: "s", all: "0", cause: "c" })) byId(id).onclick = actions[key];
}

function addFilters() {
  for (const kind of [...new Set(events.kind)].sort((a, b) => a - b)) {
    const box = Object.assign(document.createElement("input"), {
      type: "checkbox",
      checked: true,
      name: trace.kinds[kind],
    });
    box.style.accentColor = colourOfKind(kind);
    box.onchange = () => {
      state.hiddenKinds[kind] = box.checked ? 0 : 1;
      redraw();
    };
    byId("kinds").appendChild(document.createElement("label")).append(box, trace.kinds[kind]);
  }
  byId("critical").style.accentColor = CRITICAL;
  byId("critical").disabled = !trace.path;
  byId("critical").onchange = () => {
    state.isCriticalAlone = byId("critical").checked;
    redraw();
  };
}

async function start() {
  byId("title").textContent = trace.id;
  for (const warning of trace.warnings) byId("warnings").appendChild(document.createElement("p")).textContent = warning;
  await loadEvents();
  byId("about").textContent =
    `${events.count.toLocaleString("en")} of ${trace.total.toLocaleString("en")} events, at ${laneNodes.length} nodes.`;
  addFilters();
  showTables();
  followKeys();
  for (const id of ["lanes", "levels"]) followPointer(byId(id));
  window.onresize = redraw;
  byId("scroll").onscroll = redraw;
  matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
  const enough = Math.min(Math.max(400, 12 * laneNodes.length), events.count - 1);
  const opening = events.count > MAX_DRAWN_SINGLY ? events.time[enough] : Infinity;
  show(trace.window[0], opening > trace.window[0] ? Math.min(opening, trace.window[1]) : trace.window[1]);
  choose(
    Math.max(
      events.round.findIndex((round, at) => round > 0 && isMessage(at)),
      0,
    ),
    false,
  );
}

start();
