"use strict";
// The trace's events, as typed arrays in time order. An event is identified by its index.

const byId = (id) => document.getElementById(id);
const trace = JSON.parse(byId("trace").textContent);
const KIND = Object.fromEntries(trace.kinds.map((name, number) => [name, number]));
const clamp = (value, minimum, maximum) => Math.min(Math.max(value, minimum), maximum);

/** By field; also `count`, and `exactTime` and `exactDuration`, since a double loses nanoseconds after 104 days. */
const events = {};
/** What the reader has chosen. Times are nanoseconds. */
const state = { view: [0, 1], moment: 0, chosen: -1, hiddenKinds: new Uint8Array(16), isCriticalAlone: false };
/** The fields into which a message's delay is split, and their names. They are -1 where it is not split. */
const DELAY_PARTS = {
  queueing: "Queueing",
  slotWait: "Waiting for a slot",
  transmission: "Transmission",
  propagation: "Propagation",
  resending: "Resending",
};
let absences = [];

async function unpack(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < letters.length; at++) bytes[at] = letters.charCodeAt(at);
  return new BigInt64Array(
    await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer(),
  );
}

function toNumbers(integers) {
  const numbers = new Float64Array(integers.length);
  const halves = new Int32Array(integers.buffer);
  for (let at = 0; at < numbers.length; at++) numbers[at] = (halves[2 * at] >>> 0) + halves[2 * at + 1] * 2 ** 32;
  return numbers;
}

function addUp(steps) {
  for (let at = 1; at < steps.length; at++) steps[at] += steps[at - 1];
  return steps;
}

/** A critical step without a duration of its own, such as a deadline, is drawn from its cause on. */
function markCritical(at) {
  if (at < 0) return;
  events.isCritical[at] = 1;
  if (events.start[at] === events.time[at] && causeOf(at) >= 0) events.start[at] = events.time[causeOf(at)];
}

async function loadEvents() {
  const { numberStep, timeStep, duration, ...plain } = trace.columns;
  for (const [field, text] of Object.entries(plain)) events[field] = toNumbers(await unpack(text));
  events.number = addUp(toNumbers(await unpack(numberStep)));
  events.exactTime = addUp(await unpack(timeStep));
  events.exactDuration = await unpack(duration);
  events.time = toNumbers(events.exactTime);
  events.start = toNumbers(events.exactDuration).map((span, at) => events.time[at] - span);
  events.count = events.time.length;
  events.kind = Uint8Array.from(events.kind);
  events.isCritical = new Uint8Array(events.count);
  for (const number of trace.path?.events ?? []) markCritical(placeOfNumber(number));
  const numbers = toNumbers(await unpack(trace.absences));
  absences = Array.from({ length: numbers.length / 3 }, (_, at) => numbers.subarray(3 * at, 3 * at + 3));
}

/** The first index in an ascending array whose value is at least `minimum`. */
function firstFrom(values, minimum) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] < minimum) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** -1 if that event is not on the page. */
function placeOfNumber(number) {
  const at = firstFrom(events.number, number);
  return events.number[at] === number ? at : -1;
}

const isMessage = (at) => events.kind[at] <= KIND.drop;
const isShown = (at) => !state.hiddenKinds[events.kind[at]] && (!state.isCriticalAlone || events.isCritical[at] === 1);
const causeOf = (at) => placeOfNumber(events.number[at] - events.parentGap[at]);

/** The events on the page that this one caused. */
function effectsOf(at) {
  const effects = [];
  for (let later = at + 1; later < events.count; later++) {
    if (events.number[later] - events.parentGap[later] === events.number[at]) effects.push(later);
  }
  return effects;
}

/** The next event with the same cause, and after the last of them the first. */
function nextSibling(at) {
  const siblings = causeOf(at) < 0 ? [at] : effectsOf(causeOf(at));
  return siblings[(siblings.indexOf(at) + 1) % siblings.length];
}

/** The shown events that overlap these times. */
function eventsDuring(from, to) {
  const found = new Int32Array(events.count);
  let count = 0;
  for (let at = firstFrom(events.time, from); at < events.count; at++)
    if (events.start[at] <= to && isShown(at)) found[count++] = at;
  return found.subarray(0, count);
}

const UNITS = [
  ["s", 9],
  ["ms", 6],
  ["us", 3],
  ["ns", 0],
];

/** To the nanosecond, as `hearsay trace show` writes it. */
function timeText(ns) {
  const digits = BigInt(typeof ns === "number" ? Math.round(Math.max(ns, 0)) : ns).toString();
  const [unit, places] = UNITS.find(([, zeros]) => digits.length > zeros && digits !== "0") ?? ["s", 0];
  const fraction = digits.slice(digits.length - places).replace(/0+$/, "");
  return digits.slice(0, digits.length - places) + (fraction && `.${fraction}`) + unit;
}

function nameOfNode(node) {
  if (node === trace.hub) return trace.isCaching ? "transmitter" : `server ${node}`;
  return `${trace.isCaching ? "user" : "node"} ${node}`;
}
