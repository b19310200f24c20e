"use strict";
// Axes and numbers for the plots of report.js.

const PREFIXES = ["n", "µ", "m", "", "k", "M", "G", "T", "P"];
const clamp = (value, minimum, maximum) => Math.min(Math.max(value, minimum), maximum);

/** `roundsUp` is for privacy guarantees. */
function numberText(value, digits, roundsUp) {
  let rounded = Number(value.toPrecision(digits));
  if (roundsUp && rounded < value) {
    rounded = Number((rounded + 10 ** (Math.floor(Math.log10(value)) + 1 - digits)).toPrecision(digits));
  }
  const isPlain = rounded === 0 || (Math.abs(rounded) >= 1e-3 && Math.abs(rounded) < 1e6);
  return isPlain ? String(rounded) : rounded.toExponential().replace("e+", "e");
}

/** Maps the values of a range to the pixels from `first` to `last`. */
class Scale {
  constructor(axis, range, first, last) {
    Object.assign(this, { axis, range, first, last });
  }

  static around(axis, values) {
    const warped = values.map((value) => (axis.isLog ? Math.log10(value) : value));
    const minimum = warped.reduce((a, b) => Math.min(a, b));
    const maximum = warped.reduce((a, b) => Math.max(a, b));
    const isFlat = maximum - minimum <= 1e-7 * Math.abs(maximum);
    const room = isFlat ? 0.05 * Math.abs(maximum) || 0.5 : 0.03 * maximum - 0.03 * minimum;
    return [minimum - room, maximum + room].map((end) => (axis.isLog ? 10 ** clamp(end, -320, 308) : end));
  }

  warp(value) {
    return this.axis.isLog ? Math.log10(Math.max(value, 1e-320)) : value;
  }

  pixel(value) {
    const [low, high] = this.range.map((end) => this.warp(end));
    return this.first + (this.last - this.first) * clamp((this.warp(value) - low) / (high - low), -1e3, 1e3);
  }

  value(pixel) {
    const [low, high] = this.range.map((end) => this.warp(end));
    const warped = low + ((high - low) * (pixel - this.first)) / (this.last - this.first);
    return this.axis.isLog ? 10 ** warped : warped;
  }

  holds(value) {
    return value >= this.range[0] && value <= this.range[1];
  }

  text(value, digits = 4, roundsUp = this.axis.roundsUp) {
    const { unit, categories } = this.axis;
    if (categories.length) return categories[value];
    if (!unit || value === 0) return numberText(value, digits, roundsUp);
    const thousands = Math.floor(Math.log10(Math.abs(value)) / 3 + 1e-9);
    const chosen = unit === "s" ? clamp(thousands, -3, 0) : clamp(thousands, 0, 5);
    return `${numberText(value / 1000 ** chosen, digits)} ${PREFIXES[chosen + 3]}${unit}`;
  }

  evenTicks(maxCount) {
    const [low, high] = this.range;
    const minimum = (high - low) / maxCount;
    const step = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(minimum))).find((size) => size >= minimum);
    return Array.from({ length: maxCount + 1 }, (_, at) => (Math.ceil(low / step) + at) * step).filter((tick) => tick <= high);
  }

  logarithmicTicks(maxCount) {
    const [low, high] = this.range.map(Math.log10);
    const stride = Math.max(Math.ceil((high - low) / maxCount), 1);
    const decades = Array.from({ length: maxCount + 2 }, (_, at) => 10 ** ((Math.floor(low / stride) + at) * stride));
    const choices = [[1], [1, 2, 5], [1, 2, 3, 5, 7]].map((digits) =>
      decades.flatMap((decade) => digits.map((digit) => digit * decade)).filter((tick) => this.holds(tick)));
    return choices.find((ticks) => ticks.length >= 3 || stride > 1) ?? this.evenTicks(maxCount);
  }

  ticks(maxCount) {
    const { categories, isLog } = this.axis;
    let values = categories.map((_, at) => at).filter((at) => this.holds(at));
    if (!categories.length) values = isLog ? this.logarithmicTicks(maxCount) : this.evenTicks(maxCount);
    return values.map((value) => ({ value, text: this.text(value, 12, false) }));
  }
}
