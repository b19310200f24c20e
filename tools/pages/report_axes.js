"use strict";
// Scales and ticks for the ranges that a reader chooses. The rules are those of tools/chart/axis.cpp.

const PREFIXES = ["n", "µ", "m", "", "k", "M", "G", "T", "P"];
const SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹";
const REACH = 5; // axis lengths beyond the frame

const clamp = (value, minimum, maximum) => Math.min(Math.max(value, minimum), maximum);

/** `roundsUp` is for privacy guarantees. */
function numberText(value, digits, roundsUp) {
  let rounded = Number(value.toPrecision(digits));
  if (roundsUp && rounded < value) {
    rounded = Number((rounded + 10 ** (Math.floor(Math.log10(value)) + 1 - digits)).toPrecision(digits));
  }
  const isPlain = rounded === 0 || (Math.abs(rounded) >= 1e-4 && Math.abs(rounded) < 1e6);
  return isPlain ? String(rounded) : rounded.toExponential().replace("e+", "e");
}

function withPowerOfTen(value) {
  const power = Math.floor(Math.log10(Math.abs(value)) + 1e-9);
  const factor = numberText(value / 10 ** power, 9);
  const exponent = [...String(power)].map((digit) => SUPERSCRIPTS[digit] ?? "⁻").join("");
  return `${factor === "1" ? "" : `${factor}×`}10${exponent}`;
}

/** An axis over one range of values. */
class Scale {
  constructor(axis, range = axis.range) {
    this.axis = axis;
    this.range = range;
    [this.start, this.end] = range.map((value) => this.warp(value));
  }

  warp(value) {
    return this.axis.isLog ? Math.log10(Math.max(value, 1e-320)) : value;
  }

  /** 0 at the low end and 1 at the high end. */
  place(value) {
    return (this.warp(value) - this.start) / (this.end - this.start);
  }

  valueAt(place) {
    const warped = this.start + place * (this.end - this.start);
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
    const power = 10 ** Math.floor(Math.log10(minimum));
    const step = power * ([2, 5].find((digit) => minimum <= digit * power) ?? 10);
    const ticks = Array.from({ length: maxCount + 1 }, (_, at) => (Math.ceil(low / step) + at) * step);
    return ticks.filter((tick) => tick <= high);
  }

  logarithmicTicks(maxCount) {
    const stride = Math.max(Math.ceil((this.end - this.start) / maxCount), 1);
    const first = Math.floor(this.start / stride) * stride;
    const decades = Array.from({ length: maxCount + 2 }, (_, at) => 10 ** (first + at * stride));
    for (const digits of [[1], [1, 2, 5], [1, 2, 3, 5, 7]]) {
      const ticks = decades
        .flatMap((decade) => digits.map((digit) => digit * decade))
        .filter((tick) => this.holds(tick));
      if (ticks.length >= 3 || stride > 1) return ticks;
    }
    return this.evenTicks(maxCount);
  }

  ticks(maxCount) {
    const { categories, isLog, unit } = this.axis;
    if (categories.length) return this.axis.ticks.filter((tick) => this.holds(tick.value));
    const values = isLog ? this.logarithmicTicks(maxCount) : this.evenTicks(maxCount);
    const arePlain = values.every((value) => value === 0 || (Math.abs(value) < 1e5 && Math.abs(value) > 9.9e-5));
    const textOf = (value) => (arePlain || unit || value === 0 ? this.text(value, 9, false) : withPowerOfTen(value));
    return values.map((value) => ({ value, text: textOf(value) }));
  }
}
