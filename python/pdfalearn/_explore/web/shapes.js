// The SVG of one box or one arrow.

import { svg } from "./dom.js";

/** The sizes of text and the heights of its lines, for which views.py left room. */
const TITLE = 14, NOTE = 10, LABEL = 11, TITLE_LINE = 26, LINE = 13;
const TIP = 8;

const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, size) {
  ruler.font = `${size}px Helvetica, Arial, sans-serif`;
  return ruler.measureText(text).width;
}

export function boxShape(box) {
  const [x, y, width, height] = box.place;
  const rim = box.ends ? 4 : 0;
  const outline = (inset) =>
    svg("rect", {
      x: inset - width / 2,
      y: inset - height / 2,
      width: width - 2 * inset,
      height: height - 2 * inset,
      rx: 11 - inset,
    });
  // The room was estimated without the reader's fonts.
  const room = width - 2 * rim - 6;
  const within = (need) => need > room && { textLength: room, lengthAdjust: "spacingAndGlyphs" };
  const top = rim - height / 2, number = ` ${box.number}`;
  const need = textWidth(box.title, TITLE) + textWidth(number, NOTE);
  const title = svg(
    "text",
    { y: top + 18, "font-size": TITLE, ...within(need) },
    box.title,
    svg("tspan", { class: "note", "font-size": NOTE }, number),
  );
  const notes = box.notes.map((note, at) => {
    const place = { y: top + TITLE_LINE + 6 + at * LINE, ...within(textWidth(note, NOTE)) };
    return svg("text", { class: "note", "font-size": NOTE, ...place }, note);
  });
  const classes = ["box", box.ends && "ends", box.id === 0 && "initial", box.opens && "opens"]
    .filter(Boolean).join(" ");
  const attributes = { class: classes, "data-state": box.id, transform: `translate(${x} ${y})` };
  return svg("g", attributes, outline(0), box.ends && outline(rim), title, notes);
}

/** A curve like Graphviz's, for an arrow between two boxes that it did not route. */
export function arc(from, to) {
  const [x, y, width, height] = from.place;
  if (from === to) {
    const side = x + width / 2, rise = height / 4;
    return [side, y - rise, side + 30, y - 2 * rise, side + 30, y + rise, side + TIP, y + rise]
      .concat(side, y + rise);
  }
  const [toX, toY] = to.place;
  const bend = [(x + toX) / 2 + (toY - y) / 6, (y + toY) / 2 - (toX - x) / 6];
  const border = ([cx, cy, w, h], beyond) => {
    const [dx, dy] = [bend[0] - cx, bend[1] - cy];
    const part = Math.min(w / 2 / Math.abs(dx), h / 2 / Math.abs(dy)) + beyond / Math.hypot(dx, dy);
    return [cx + part * dx, cy + part * dy];
  };
  const [start, end] = [border(from.place, 0), border(to.place, TIP)];
  const pulled = (point) => point.map((at, axis) => (at + 2 * bend[axis]) / 3);
  return [start, pulled(start), pulled(end), end, border(to.place, 0)].flat();
}

/** `curve` is the x and y of a cubic spline's points, and then of the tip. A label that is
`beside` its arrow starts there, and is not centred. */
export function arrowShape(
  curve,
  { colour, width, lines = [], label = null, beside = false, kind = "" },
) {
  const d = `M${curve.slice(0, 2)}C${curve.slice(2, -2)}`;
  const [baseX, baseY, x, y] = curve.slice(-4);
  const spread = (2.5 + 0.7 * width) / (Math.hypot(x - baseX, y - baseY) || 1);
  const [dx, dy] = [(y - baseY) * spread, (baseX - x) * spread];
  const texts = label && lines.map((line, at) => {
    const y = label[1] + (at + 0.8 - lines.length / 2) * LINE;
    const across = beside ? { x: label[0] - label[2] / 2 + 6, class: "beside" } : { x: label[0] };
    return svg("text", { ...across, y, "font-size": LABEL }, line);
  });
  return svg(
    "g",
    { class: `arrow ${kind}`, ...(colour && { color: colour }) },
    svg("path", { class: "grip", d }),
    svg("path", { class: "line", d, "stroke-width": width, style: `--width: ${width}` }),
    svg("path", { class: "tip", d: `M${[x, y, baseX + dx, baseY + dy, baseX - dx, baseY - dy]}Z` }),
    texts,
  );
}
