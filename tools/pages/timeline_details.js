// The details of the selected event.

const TITLES = {
  delivery: "A message arrives",
  erasure: "A message is erased",
  drop: "A message is dropped",
  nack: "A sender learns of a loss",
  silence: "A notice that no message will come",
  activation: "A round starts",
  compute: "Computing",
  halt: "The last update",
  timer: "A timer fires",
  downlink: "A message reaches the downlink",
  channel_use: "The channel is used",
  flow_end: "A message's last bit is sent",
  reshare: "Link capacity is reallocated",
  ack: "A user acknowledges a channel use",
  link_up: "A link comes up",
  link_down: "A link goes down",
};
const DISUSES = {
  late: "Not used: it came after its exchange had closed",
  late_but_kept: "Late: it came after its exchange had closed, and was kept for the next",
  skipped: "Not used: its receiver skipped that round",
};
const MAX_EFFECTS_LISTED = 24;

function titleOf(at) {
  if (events.disuse[at])
    return trace.texts[events.disuse[at]] === "skipped" ? "A message is not used" : "A message arrives late";
  const isUpdate = events.kind[at] === KIND.activation && events.round[at] > 1 && !events.detail[at];
  return isUpdate
    ? `Round ${events.round[at] - 1} ends in an update, and the next starts`
    : TITLES[trace.kinds[events.kind[at]]];
}

/** The parts that are not 0. With resending, they add up to the time since the first attempt. */
function describeDelay(at) {
  const parts = Object.entries(DELAY_PARTS).filter(([field]) => events[field][at] > 0);
  const fields = Object.fromEntries(parts.map(([field, name]) => [name, timeText(events[field][at])]));
  return { ...fields, Bottleneck: trace.texts[events.bottleneck[at]] };
}

function describeMessage(at) {
  const [time, duration] = [events.exactTime[at], events.exactDuration[at]];
  const erasure = trace.isCaching ? "The user received no level" : "The channel lost it";
  return {
    From: nameOfNode(events.peer[at]),
    To: nameOfNode(events.node[at]),
    "Sent at": timeText(time - duration),
    [events.kind[at] === KIND.delivery ? "Arrived at" : "Was due at"]: timeText(time),
    Took: timeText(duration),
    ...describeDelay(at),
    Use: DISUSES[trace.texts[events.disuse[at]]] ?? "",
    Bits: events.bits[at].toLocaleString("en"),
    Reason: events.kind[at] === KIND.erasure ? erasure : trace.texts[events.reason[at]],
    [trace.isCaching ? "Levels heard" : "Attempt"]: events.detail[at] + (trace.isCaching ? 0 : 1),
    "Exchange or kind": events.phase[at] || "",
    Values: trace.texts[events.payload[at]],
  };
}

function describeOther(at) {
  const [kind, time, duration] = [trace.kinds[events.kind[at]], events.exactTime[at], events.exactDuration[at]];
  const otherEnd =
    { nack: "Receiver", flow_end: "Receiver", silence: "Silent sender", downlink: "Sender" }[kind] ?? "With";
  const detail = { timer: "Tag", channel_use: "Slots that end", compute: "Exchange" }[kind];
  const times =
    kind === "compute"
      ? { Began: timeText(time - duration), Ended: timeText(time), Took: timeText(duration) }
      : { At: timeText(time) };
  const absent = ([node, leaves, returns]) =>
    node === events.node[at] && leaves < events.time[at] && returns > events.start[at];
  return {
    Node: nameOfNode(events.node[at]),
    [otherEnd]: events.peer[at] < 0 ? "" : nameOfNode(events.peer[at]),
    ...times,
    [detail]: (detail && events.detail[at]) || "",
    Note: absences.some(absent) ? "The node was away for some or all of this" : "",
  };
}

function showEffects(at) {
  const effects = effectsOf(at);
  byId("effects").replaceChildren(effects.length ? "Its effects: " : "It has no effect on this page.");
  for (const effect of effects.slice(0, MAX_EFFECTS_LISTED)) {
    const button = byId("effects").appendChild(document.createElement("button"));
    button.textContent = `#${events.number[effect]} ${trace.kinds[events.kind[effect]]} at ${nameOfNode(events.node[effect])}`;
    button.onclick = () => choose(effect);
  }
  if (effects.length > MAX_EFFECTS_LISTED)
    byId("effects").append(`and ${effects.length - MAX_EFFECTS_LISTED} more; press N to step through them.`);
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
  showEffects(at);
}
