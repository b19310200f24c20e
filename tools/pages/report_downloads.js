// Writes a view of a chart in each format that the page offers.

const SCREEN_WIDTH = 54;
const POINTS = 7; // font size in a PDF

/** The entry's samples, each with its remark as text and as a CSV cell. */
function samplesOf(entry, columns) {
  return columns[entry.x].map((x, at) => {
    const [, remark, remarkCell] = entry.remarks.findLast(([first]) => first <= at);
    return {
      x,
      y: columns[entry.y][at],
      low: columns[entry.low][at],
      high: columns[entry.high][at],
      remark,
      remarkCell,
    };
  });
}

function csvOf({ chart, x, y, shown, isZoomed }) {
  const rows = [];
  for (const entry of shown.map((number) => chart.legend[number])) {
    for (const sample of samplesOf(entry, chart.columns)) {
      if (isZoomed && !(x.holds(sample.x) && y.holds(sample.y))) continue;
      const place = chart.x.categoryCells.length ? chart.x.categoryCells[sample.x] : sample.x;
      const about = rows.length ? "" : chart.csv.about;
      rows.push(`${[entry.nameCell, place, sample.y, sample.low, sample.high, sample.remarkCell, about].join(",")}\n`);
    }
  }
  return chart.csv.header + rows.join("");
}

function svgOf(view) {
  const svg = addSvg(document.createElement("div"), Picture.ofFigure(view, SCREEN_WIDTH), PAPER);
  return new XMLSerializer().serializeToString(svg);
}

function texAxisOptions(letter, scale, texts) {
  const ticks = spaced(scale.ticks(letter === "x" && scale.axis.unit ? 4 : 6), 25);
  const escaped = (text) =>
    Object.hasOwn(texts, text) ? texts[text] : text.replace(/./gu, (sign) => texts[sign] ?? sign);
  const wouldOverlap = letter === "x" && (widest(ticks) / LETTER_WIDTH) * ticks.length > 44;
  const options = [
    `${letter}min=${scale.range[0]}`,
    `${letter}max=${scale.range[1]}`,
    `${letter}tick={${ticks.map((tick) => numberText(tick.value, 9))}}`,
    `${letter}ticklabels={${ticks.map((tick) => `{${escaped(tick.text)}}`)}}`,
    ...(wouldOverlap ? ["xticklabel style={rotate=90, anchor=east}"] : []),
  ];
  return `  ${options.join(", ")},\n`;
}

function texOf(view) {
  const { tex, marks, columns } = view.chart;
  // TeX's lengths overflow far outside the frame.
  const near = (scale, value) => numberText(clamp(value, scale.valueAt(-REACH), scale.valueAt(1 + REACH)), 9);
  const commands = marks.map((mark, at) => {
    const [before, between, after] = tex.commands[at];
    const points = isShown(view, mark) ? pointsOf(mark, columns, view, tex.stride) : [];
    const written = points.map(([across, up]) => `${near(view.x, across)},${near(view.y, up)}`);
    return points.length ? before + written.join(between) + after : "";
  });
  const axes = texAxisOptions("x", view.x, tex.texts) + texAxisOptions("y", view.y, tex.texts);
  const legend = view.shown.map((number) => tex.legend[number]);
  return [tex.opening, axes, "]\n", ...commands, tex.endOfAxis, ...legend, tex.closing].join("");
}

/** The drawing operators of a PDF page, whose origin is at the bottom left. */
function pdfContentOf(picture, widths) {
  const length = (value) => (POINTS * value).toFixed(2);
  const point = ([x, y]) => `${length(x)} ${length(picture.height - y)}`;
  const rgb = (colour) =>
    [1, 3, 5].map((at) => (Number.parseInt(colour.slice(at, at + 2), 16) / 255).toFixed(3)).join(" ");
  const { left, top, width, height } = picture.frame;
  const operators = ["1 j"];
  for (const shape of picture.shapes) {
    operators.push("q");
    if (shape.isClipped) operators.push(`${point([left, top + height])} ${length(width)} ${length(height)} re W n`);
    if (shape.opacity < 1) operators.push(`/Opacity${shape.opacity} gs`);
    if (shape.fill) operators.push(`${rgb(shape.fill)} rg`);
    if (shape.stroke) {
      const dashes = (shape.dashes ?? []).map((dash) => length(dash * shape.width));
      operators.push(`${rgb(shape.stroke)} RG ${length(shape.width)} w [${dashes.join(" ")}] 0 d`);
    }
    const path = shape.points.map((corner, at) => `${point(corner)} ${at ? "l" : "m"}`);
    operators.push(path.join("\n"), shape.fill ? (shape.stroke ? "b" : "f") : "S", "Q");
  }
  for (const { x, y, words, anchor, size, degrees, colour } of picture.texts) {
    const before = anchor * size * [...words].reduce((sum, character) => sum + (widths[character] ?? 0), 0);
    const placement = degrees ? `0 1 -1 0 ${point([x, y + before])}` : `1 0 0 1 ${point([x - before, y])}`;
    const codes = words.split("").map((unit) => unit.charCodeAt(0).toString(16).padStart(4, "0"));
    operators.push(`BT ${rgb(colour)} rg /F1 ${length(size)} Tf ${placement} Tm <${codes.join("")}> Tj ET`);
  }
  return operators.join("\n");
}

/** An incremental update (ISO 32000, 7.5.6) gives the page's font document a new page. Each character is one byte. */
function pdfOf(view) {
  const { document: encoded, widths } = JSON.parse(document.getElementById("pdf-font").textContent);
  let pdf = atob(encoded);
  const font = pdf.match(/\/F1 (\d+ 0 R)/)[1];
  const [, size, previous] = pdf.slice(pdf.lastIndexOf("trailer")).match(/\/Size (\d+).*startxref\s+(\d+)/s);
  const first = Number(size);

  const picture = Picture.ofFigure(view, view.chart.widthOnPaper);
  const content = pdfContentOf(picture, widths);
  const opacities = new Set(picture.shapes.map((shape) => shape.opacity).filter((opacity) => opacity < 1));
  const states = [...opacities].map((opacity) => `/Opacity${opacity} <</ca ${opacity}>>`).join(" ");
  const objects = [
    `<</Type /Catalog /Pages ${first + 1} 0 R>>`,
    `<</Type /Pages /Kids [${first + 2} 0 R] /Count 1>>`,
    `<</Type /Page /Parent ${first + 1} 0 R /Contents ${first + 3} 0 R
      /MediaBox [0 0 ${POINTS * picture.width} ${(POINTS * picture.height).toFixed(2)}]
      /Resources <</Font <</F1 ${font}>> /ExtGState <<${states}>>>>>>`,
    `<</Length ${content.length}>>\nstream\n${content}\nendstream`,
  ];
  let table = `xref\n0 1\n0000000000 65535 f \n${first} ${objects.length}\n`;
  for (const [at, object] of objects.entries()) {
    table += `${String(pdf.length).padStart(10, "0")} 00000 n \n`;
    pdf += `${first + at} 0 obj\n${object}\nendobj\n`;
  }
  const trailer = `trailer\n<</Size ${first + objects.length} /Root ${first} 0 R /Prev ${previous}>>`;
  return `${pdf}${table}${trailer}\nstartxref\n${pdf.length}\n%%EOF\n`;
}

const textUrl = (text) => `data:application/octet-stream,${encodeURIComponent(text)}`;

/** By a file's ending: gives the address of a view in that format. */
const WRITERS = {
  pdf: (view) => `data:application/octet-stream;base64,${btoa(pdfOf(view))}`,
  svg: (view) => textUrl(svgOf(view)),
  csv: (view) => textUrl(csvOf(view)),
  tex: (view) => textUrl(texOf(view)),
};
