// The tables under the lanes: the critical path, the use of time, and the parts of the delays.

const ACTIVITIES = ["computing", "sending", "waiting", "away"];

const sum = (values) => values.reduce((total, value) => total + value, 0);
const roughTimeText = (ns) => (ns ? timeText(Number(ns.toPrecision(4))) : "-");
const shareText = (ns, whole) => (ns ? `${roughTimeText(ns)} (${((100 * ns) / whole).toFixed(1)}%)` : "-");

/** A row has `values` to sort by, and `cells` to show. The rows start out sorted by the column `order`. */
function addTable(parent, headings, rows, { order = 0, total = rows.length } = {}) {
  const table = byId(parent).appendChild(document.createElement("div")).appendChild(document.createElement("table"));
  const [head, body] = [table.createTHead().insertRow(), table.createTBody()];
  const sortBy = (column) => {
    const sorted = [...rows].sort((a, b) => (column ? -1 : 1) * (a.values[column] - b.values[column]));
    body.replaceChildren();
    for (const { cells } of sorted.slice(0, trace.maxRows)) {
      const row = body.insertRow();
      for (const text of cells) row.insertCell().textContent = text;
    }
  };
  for (const [column, text] of headings.entries()) {
    const heading = head.appendChild(Object.assign(document.createElement("th"), { textContent: text }));
    heading.onclick = () => sortBy(column);
  }
  if (total > trace.maxRows)
    table.createCaption().textContent = `The first ${trace.maxRows} of ${total}, in the chosen order`;
  sortBy(order);
}

function describePath(path) {
  const totals = ACTIVITIES.map((_, column) => sum(path.nodes.map((row) => row[column + 1])));
  const parts = ACTIVITIES.flatMap((activity, column) =>
    totals[column] ? [`${shareText(totals[column], path.length)} ${activity}`] : [],
  );
  const duration = `takes ${timeText(path.length)}${parts.length ? `: ${parts.join(", ")}` : ""}.`;
  if (!path.isStoppedByTime) return `The chain of causes behind the run's last step ${duration}`;
  const rest = `The other ${timeText(path.endOfRun - path.length)} was spent on work that not every node finished.`;
  return [
    `The run was stopped at ${timeText(path.endOfRun)} by its time limit.`,
    path.nodeWithoutRounds === null
      ? `The chain of causes behind its last complete round, or its last event if it has no rounds, ${duration}`
      : `Node ${path.nodeWithoutRounds} completed no round. The chain of causes behind the last event ${duration}`,
    path.endOfRun > path.length ? rest : "",
  ].join(" ");
}

function showCriticalPath(path) {
  byId("path-summary").textContent = describePath(path);
  byId("path-ties").textContent = path.tied
    ? `For ${shareText(path.tied, path.length)} of it, several chains are equally long, and share the time in these tables. Shortening only one of them does not shorten the run.`
    : "No other chain is as long.";
  const share = (ns) => shareText(ns, path.length);
  const nodes = path.nodes.map(([node, ...times]) => {
    const values = [node, sum(times.slice(0, ACTIVITIES.length)), ...times];
    return { values, cells: [nameOfNode(node), ...values.slice(1).map(share)] };
  });
  addTable("path-tables", ["Node", "on the path", ...ACTIVITIES, "in ties"], nodes, { order: 1 });
  const links = path.links.map(([from, to, ...times]) => ({
    values: [from, ...times],
    cells: [`${from} → ${to}`, ...times.map(share)],
  }));
  if (links.length)
    addTable("path-tables", ["Link", "on the path", "in ties"], links, { order: 1, total: path.linkCount });
}

function showTimeUse(uses) {
  const [start, end] = trace.window;
  byId("uses-title").textContent = `Time breakdown, from ${timeText(start)} to ${timeText(end)}`;
  const nodes = uses.nodes.map(([node, ...times]) => ({
    values: [node, ...times],
    cells: [nameOfNode(node), ...times.map((ns) => shareText(ns, sum(times)))],
  }));
  addTable("uses-tables", ["Node", ...ACTIVITIES], nodes);
  const links = uses.links.map(([from, to, busy, ...counts]) => ({
    values: [from, busy, ...counts],
    cells: [`${from} → ${to}`, shareText(busy, end - start), ...counts],
  }));
  addTable("uses-tables", ["Link", "time in use", "messages", "lost"], links, {
    order: 1,
    total: uses.linkCount,
  });
}

/** Totals over the deliveries on the page whose delay is split. */
function delaysByLink() {
  const fields = Object.keys(DELAY_PARTS);
  const links = new Map();
  for (let at = 0; at < events.count; at++) {
    if (events.kind[at] !== KIND.delivery || events.queueing[at] < 0) continue;
    const [from, to] = [events.peer[at], events.node[at]];
    const key = from * laneOf.length + to;
    if (!links.has(key))
      links.set(key, { from, to, count: 0, unused: 0, parts: fields.map(() => 0), bottlenecks: new Map() });
    const link = links.get(key);
    link.count++;
    if (events.disuse[at]) link.unused++;
    for (let part = 0; part < fields.length; part++) link.parts[part] += events[fields[part]][at];
    link.bottlenecks.set(events.bottleneck[at], (link.bottlenecks.get(events.bottleneck[at]) ?? 0) + 1);
  }
  return [...links.values()];
}

function showDelays() {
  const rows = delaysByLink().map(({ from, to, count, unused, parts, bottlenecks }) => {
    const means = [sum(parts), ...parts].map((total) => total / count);
    const [commonest] = [...bottlenecks].reduce((a, b) => (b[1] > a[1] ? b : a));
    return {
      values: [from, ...means, unused, commonest],
      cells: [`${from} → ${to}`, ...means.map(roughTimeText), unused, trace.texts[commonest]],
    };
  });
  byId("delays").hidden = !rows.length;
  const parts = Object.values(DELAY_PARTS).map((name) => name.toLowerCase());
  addTable("delay-tables", ["Link", "delay", ...parts, "late or skipped", "usual bottleneck"], rows, { order: 1 });
}

function showTables() {
  showDelays();
  if (!trace.path) return;
  byId("time").hidden = false;
  showCriticalPath(trace.path);
  showTimeUse(trace.uses);
}
