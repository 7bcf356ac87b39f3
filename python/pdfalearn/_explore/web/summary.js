// The summary that the page opens with. Each finding leads to its place in the graph.

import { redraw } from "./controls.js";
import { button, byId, html, paragraph, small, tableRow } from "./dom.js";
import { data, steps } from "./model.js";
import { go } from "./panel.js";

const hasPlace = (line) => line.steps.length > 0 || data.groups.includes(line.group);

function showPlace(line) {
  if (line.steps.length) go.steps(line.steps.map((number) => steps[number]));
  else {
    byId("colour").value = `group ${data.groups.indexOf(line.group)}`;
    redraw();
  }
  byId("explorer").scrollIntoView();
  byId("panel").focus({ preventScroll: true });
}

const placeLink = (text, line, className) => button(text, () => showPlace(line), className);
const sentence = (line) =>
  paragraph(line.cells[0], " ", hasPlace(line) && placeLink("Show", line, "link show"));

function summaryRow(line) {
  const [first, ...others] = line.cells;
  const row = tableRow([hasPlace(line) ? placeLink(first, line, "link") : first, ...others]);
  if (line.bar !== null) row.cells[2].style.setProperty("--share", `${100 * line.bar}%`);
  return row;
}

function dottedChart({ size: [width, height], cells, legend, ticks }) {
  const picture = html("canvas", { width, height, role: "img", "aria-label": "A dotted chart" });
  const pen = picture.getContext("2d");
  [...atob(cells)].forEach((cell, at) => {
    if (cell === "\0") return;
    pen.fillStyle = legend[cell.charCodeAt(0) - 1][1];
    pen.fillRect(at % width, Math.floor(at / width), 1, 1);
  });
  const swatch = ([name, colour]) =>
    html("span", {}, html("i", { style: `background: ${colour}` }), name);
  return html(
    "figure",
    {},
    picture,
    html("div", { class: "ticks" }, ticks.map((tick) => html("span", {}, tick))),
    html("figcaption", {}, legend.map(swatch)),
  );
}

function summarySection({ title, sentences, headings, rows, note, chart }) {
  const head = html("tr", {}, headings.map((heading) => html("th", { scope: "col" }, heading)));
  return html(
    "section",
    {},
    html("h2", {}, title),
    sentences.map(sentence),
    rows.length > 0 &&
      html("table", {}, html("thead", {}, head), html("tbody", {}, rows.map(summaryRow))),
    chart && dottedChart(chart),
    note && small(note),
  );
}

export function fillSummary() {
  if (!data.summary.length) return byId("summary").remove();
  const toGraph = button("Go to the graph ↓", () => byId("explorer").scrollIntoView(), "jump");
  byId("summary").append(toGraph, ...data.summary.map(summarySection));
  byId("toolbar").prepend(button("↑ Summary", () => scrollTo(0, 0), ""));
  document.body.classList.add("summarized");
}
