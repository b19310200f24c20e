// Text and tables: the selected event, the critical path, and the time use.

const TITLES = {
  delivery: "A message arrives", erasure: "A message is erased", drop: "A message is dropped", nack: "A sender learns of a loss",
  silence: "A notice that no message will come", activation: "A round starts", compute: "Computing", halt: "The last update", timer: "A timer fires",
  downlink: "A message reaches the downlink", channel_use: "The channel is used", flow_end: "A message's last bit leaves", reshare: "Link capacity is reallocated",
};
const ACTIVITIES = ["computing", "sending", "waiting", "away"];
const MAX_ROWS = 500;

function titleOf(at) {
  const isUpdate = events.kind[at] === KIND.activation && events.round[at] > 1 && !events.detail[at];
  return isUpdate ? `Round ${events.round[at] - 1} ends in an update, and the next starts` : TITLES[trace.kinds[events.kind[at]]];
}

function describeMessage(at) {
  const [time, duration] = [events.exactTime[at], events.exactDuration[at]];
  const erasure = trace.isCaching ? "The user heard no level" : "The channel lost it";
  return {
    From: nameOfNode(events.peer[at]), To: nameOfNode(events.node[at]),
    "Sent at": timeText(time - duration), [events.kind[at] === KIND.delivery ? "Arrived at" : "Was due at"]: timeText(time), Took: timeText(duration),
    Bits: events.bits[at].toLocaleString("en"),
    Reason: events.kind[at] === KIND.erasure ? erasure : trace.texts[events.reason[at]],
    [trace.isCaching ? "Levels heard" : "Attempt"]: events.detail[at] + (trace.isCaching ? 0 : 1),
    "Exchange or kind": events.phase[at] || "", Values: trace.texts[events.payload[at]],
  };
}

function describeOther(at) {
  const [kind, time, duration] = [trace.kinds[events.kind[at]], events.exactTime[at], events.exactDuration[at]];
  const otherEnd = { nack: "Receiver", flow_end: "Receiver", silence: "Silent sender", downlink: "Sender" }[kind] ?? "With";
  const detail = { timer: "Tag", channel_use: "Slots that end", compute: "Exchange" }[kind];
  const times = kind === "compute" ? { Began: timeText(time - duration), Ended: timeText(time), Took: timeText(duration) } : { At: timeText(time) };
  const absent = ([node, leaves, returns]) => node === events.node[at] && leaves < events.time[at] && returns > events.start[at];
  return {
    Node: nameOfNode(events.node[at]), [otherEnd]: events.peer[at] < 0 ? "" : nameOfNode(events.peer[at]), ...times,
    [detail]: (detail && events.detail[at]) || "", Note: absences.some(absent) ? "The node was away for some or all of this" : "",
  };
}

function showDetails(at) {
  const cause = events.number[at] - events.parentGap[at];
  const fields = {
    ...(isMessage(at) ? describeMessage(at) : describeOther(at)),
    [trace.isCaching ? "Channel use" : "Round"]: events.round[at],
    "Caused by": cause ? `#${cause}${causeOf(at) < 0 ? ", which is not on this page" : ""}` : "The run's start",
    "Critical path": events.isCritical[at] ? "On it" : "",
  };
  byId("event").textContent = `#${events.number[at]}: ${titleOf(at)}`;
  byId("details").replaceChildren();
  for (const pair of Object.entries(fields).filter(([, value]) => value !== "")) {
    const row = byId("details").insertRow();
    for (const text of pair) row.insertCell().textContent = text;
  }
  byId("cause").disabled = causeOf(at) < 0;
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const shareText = (ns, whole) => (ns ? `${timeText(Number(ns.toPrecision(4)))} (${((100 * ns) / whole).toFixed(1)}%)` : "-");

/** A row has `values` to sort by, and `cells` to show. */
function addTable(parent, headings, rows, total = rows.length) {
  const table = byId(parent).appendChild(document.createElement("div")).appendChild(document.createElement("table"));
  const [head, body] = [table.createTHead().insertRow(), table.createTBody()];
  const fill = () => {
    body.replaceChildren();
    for (const { cells } of rows.slice(0, MAX_ROWS)) {
      const row = body.insertRow();
      for (const text of cells) row.insertCell().textContent = text;
    }
  };
  headings.forEach((text, column) => {
    const heading = head.appendChild(Object.assign(document.createElement("th"), { textContent: text }));
    heading.onclick = () => fill(rows.sort((a, b) => (column ? -1 : 1) * (a.values[column] - b.values[column])));
  });
  if (total > Math.min(rows.length, MAX_ROWS)) table.createCaption().textContent = `${Math.min(rows.length, MAX_ROWS)} of ${total}`;
  fill();
}

const nodeRows = (nodes, wholeOf) => nodes.map((values) => ({ values, cells: [nameOfNode(values[0]), ...values.slice(1).map((ns) => shareText(ns, wholeOf(values)))] }));
const linkRows = (links, whole, width) => links.map(([from, to, busy, ...counts]) =>
  ({ values: [from, busy, ...counts], cells: [`${from} → ${to}`, shareText(busy, whole), ...counts].slice(0, width) }));

function showTimeUse() {
  const { path, uses } = trace;
  if (!path) return;
  byId("time").hidden = false;
  const totals = ACTIVITIES.map((_, column) => sum(path.nodes.map((row) => row[column + 1])));
  const parts = ACTIVITIES.flatMap((activity, column) => (totals[column] ? [`${shareText(totals[column], sum(totals))} ${activity}`] : []));
  byId("path-summary").textContent = `The chain of causes behind the run's last step takes ${timeText(sum(totals))}: ${parts.join(", ")}.`;
  path.nodes.sort((a, b) => sum(b.slice(1)) - sum(a.slice(1)));
  addTable("path-tables", ["On the path", ...ACTIVITIES], nodeRows(path.nodes, () => sum(totals)));
  addTable("path-tables", ["Link", "on the path"], linkRows(path.links, sum(totals), 2), path.linkCount);

  const [from, to] = trace.window;
  byId("uses-title").textContent = `Where the time went, from ${timeText(from)} to ${timeText(to)}`;
  addTable("uses-tables", ["Node", ...ACTIVITIES], nodeRows(uses.nodes, (values) => sum(values.slice(1))));
  addTable("uses-tables", ["Link", "a message under way", "messages", "lost"], linkRows(uses.links, to - from, 4), uses.linkCount);
}
