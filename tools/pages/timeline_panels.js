// The graph at the chosen moment, the levels of a caching run, and the keys to the colours.

const LINK_KEY = [
  [COLOURS.link_up, "link up"],
  [COLOURS.link_down, "link down"],
];

const MESSAGE_SHADES = ["#9ccbe8", "#f2b88c", "#8fd6c0", "#e8c1d8", "#f5d58c", "#c5b8e8", "#c9ccd1"];
const HEARD = { wanted: "#2288cc", other: "#98a2ad", missed: "#d55e0022" };
const parsedLevels = new Map();
const shades = new Map();

function showKey(id, heading, entries) {
  byId(id).replaceChildren(heading);
  for (const [colour, words] of entries) {
    const swatch = document.createElement("i");
    swatch.style.background = colour;
    byId(id).appendChild(document.createElement("span")).append(swatch, words);
  }
}

function drawKey() {
  const away = absences.length ? [[AWAY, "away"]] : [];
  if (viewport.isSummary) {
    showKey("key", `A summary of ${viewport.events.length.toLocaleString("en")} events; zoom in for details. `, [
      [COLOURS.compute, "share of the time computing"],
      [COLOURS.delivery, "arrivals, relative to the lane's maximum"],
      [COLOURS.erasure, "share lost or late"],
      [COLOURS.channel_use, "channel uses"],
      ...away,
    ]);
  } else {
    showKey("key", "", [
      [COLOURS.compute, "computing"],
      [COLOURS.activation, "update"],
      [COLOURS.delivery, "message"],
      [COLOURS.erasure, "erased"],
      [COLOURS.drop, "dropped"],
      [UNUSED, "late or skipped"],
      ...(events.kind.includes(KIND.link_up) ? LINK_KEY : []),
      ...away,
      [CRITICAL, "critical path"],
    ]);
  }
}

/** Some messages may arrive at the very moment at which others leave. Those that arrive count only if one is chosen. */
function messagesAt(moment) {
  const isArrivalChosen = isMessage(state.chosen) && events.time[state.chosen] === moment;
  const isUnderWay = (at) => (isArrivalChosen ? events.start[at] < moment : events.time[at] > moment);
  return eventsDuring(moment, moment).filter(
    (at) => isMessage(at) && (isUnderWay(at) || events.start[at] === events.time[at]),
  );
}

function drawGraph() {
  const { places, links } = trace;
  byId("moment").textContent = places.length
    ? `Messages in transit at ${timeText(state.moment)}`
    : "The graph is too large to draw, or has no fixed links";
  const context = contextOf("graph", places.length ? 280 : 0);
  if (!places.length) return;
  const placeOf = (node) => places[node].map((part) => 14 + 252 * part);
  const [rule, ink, faint, paper] = ["rule", "ink", "faint", "paper"].map(themed);
  for (const [from, to] of links) line(context, rule, 1, ...placeOf(from), ...placeOf(to));
  for (const at of messagesAt(state.moment)) {
    if (!places[events.peer[at]] || !places[events.node[at]]) continue;
    const [from, to] = [placeOf(events.peer[at]), placeOf(events.node[at])];
    const span = events.time[at] - events.start[at];
    const part = 0.15 + 0.7 * (span ? (state.moment - events.start[at]) / span : 1);
    context.fillStyle = colourOfEvent(at);
    line(context, context.fillStyle, 1.6, ...from, ...to);
    context.fillRect(from[0] + part * (to[0] - from[0]) - 3, from[1] + part * (to[1] - from[1]) - 3, 6, 6);
  }
  const isNumbered = places.length <= 50;
  places.forEach((_, node) => {
    context.fillStyle = node === events.node[state.chosen] ? ink : faint;
    context.beginPath();
    context.arc(...placeOf(node), isNumbered ? 9 : 2.5, 0, 2 * Math.PI);
    context.fill();
    if (isNumbered) label(context, node, ...placeOf(node), "center", paper);
  });
}

/** For each level of the event's channel use, the users of the message on it. */
function levelsOf(at) {
  const text = events.levels[at];
  if (!parsedLevels.has(text)) parsedLevels.set(text, text ? JSON.parse(trace.texts[text]) : []);
  return parsedLevels.get(text);
}

function shadeOf(users) {
  const name = users.join("⊕");
  if (!shades.has(name)) shades.set(name, MESSAGE_SHADES[Math.min(shades.size, MESSAGE_SHADES.length - 1)]);
  return shades.get(name);
}

function drawLevels() {
  const count = trace.isCaching ? levelsOf(events.levels.findIndex((text) => text > 0)).length : 0;
  if (!count) return;
  byId("channel").hidden = false;
  const [row, userRow] = [18, 6 + 5 * Math.min(count, 8)];
  const height = count * row + 10 + trace.hub * userRow;
  const context = contextOf("levels", height);
  const slice = (userRow - 6) / count;
  const nextFree = new Float64Array(trace.hub);
  let isSampled = false;
  for (const at of eventsDuring(...state.view)) {
    if (!events.levels[at]) continue;
    const [user, x] = [events.node[at], Math.max(across(events.start[at]), 0)];
    isSampled ||= x < nextFree[user];
    if (x < nextFree[user]) continue;
    const width = Math.max(across(events.time[at]) - x - 1, 2);
    nextFree[user] = x + width;
    levelsOf(at).forEach((users, level) => {
      context.fillStyle = users.length ? shadeOf(users) : "transparent";
      context.fillRect(x, level * row + 2, width, row - 1);
      if (width > 14 * users.length)
        label(context, users.join("⊕"), x + width / 2, level * row + 11, "center", "#1c2733");
      context.fillStyle = level >= events.detail[at] ? HEARD.missed : users.includes(user) ? HEARD.wanted : HEARD.other;
      context.fillRect(x, count * row + 10 + user * userRow + level * slice, width, slice - 0.5);
    });
  }
  context.clearRect(0, 0, LEFT - 8, height);
  for (let level = 0; level < count; level++) label(context, `level ${level}`, 4, level * row + 11, "left");
  for (let user = 0; user < trace.hub; user++)
    label(context, `user ${user}`, 4, count * row + 7 + (user + 0.5) * userRow, "left");
  const messages = [...shades]
    .slice(0, MESSAGE_SHADES.length)
    .map(([name, shade], at) => [shade, at + 1 < MESSAGE_SHADES.length ? `sent for ${name}` : "sent for others"]);
  showKey("levels-key", isSampled ? "A sample of the channel uses; zoom in to see all. " : "", [
    ...messages,
    [HEARD.wanted, "heard, and meant for this user"],
    [HEARD.other, "heard, but meant for others"],
    [HEARD.missed, "not heard"],
  ]);
}
