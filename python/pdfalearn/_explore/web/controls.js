// What surrounds the graph: the facts above it, its slider and colours, its legend and caption.

import { isLegible } from "./camera.js";
import { byId, html, present, small } from "./dom.js";
import { counted, whole } from "./format.js";
import { drawView } from "./graph.js";
import { data, sum } from "./model.js";
import { noteHidden } from "./panel.js";
import { runText } from "./tables.js";

/** A view with no more boxes than this is not simplified to make it fit. */
const FEW_BOXES = 12;
const COLOURINGS = {
  choices: "where a and b differ",
  durations: "where their times differ",
  time: "where the time goes",
  count: "where the traffic goes",
};

function legend({ title, colours, widths, legend }) {
  const swatch = (at) =>
    html("i", { style: `background: ${colours[at]}; height: ${widths[at] + 2}px` });
  return [
    html("span", {}, `${title}:`),
    legend.map((band, at) => html("span", {}, swatch(at), band)),
  ];
}

/** Draws the view and the colours that the controls say. */
export function redraw() {
  const view = data.views[byId("detail").value];
  const name = byId("colour").value, colouring = view.colours[name];
  const relabelled = name !== "time" && view.arrows.some((arrow) => arrow.linesBy?.[name]);
  drawView(view, name);
  const states = sum(view.boxes, (box) => box.states.filter((state) => state < data.final).length);
  const shown = `${whole(states)} of ${counted(data.final, "state")} and ${view.share}`;
  byId("shown").textContent = `Showing ${shown}. ${relabelled ? "" : view.key}`;
  byId("detail").setAttribute("aria-valuetext", shown);
  byId("omissions").textContent = view.omissions.join(" ") || "No state or edge is left out.";
  byId("legend").replaceChildren(...present([colouring && legend(colouring)]));
  noteHidden();
}

function fact({ heading, lines: [first, ...others], more }) {
  const summary = html(
    "summary",
    {},
    html("b", {}, `${heading}: `),
    first,
    others.map((l) => small(l)),
  );
  return html("details", {}, summary, html("pre", {}, more.join("\n") || "Nothing more is known."));
}

function traceOption(number) {
  const { id, alike, symbols } = data.traces[number];
  const text = `${id}${alike > 1 ? ` (${whole(alike)} alike)` : ""}: ${runText(symbols)}`;
  return html("option", { value: number }, text.length > 90 ? `${text.slice(0, 89)}…` : text);
}

export function fillControls() {
  byId("facts").append(...data.facts.map(fact));
  const suits = (view) => view.boxes.length <= FEW_BOXES || isLegible(view.size);
  const opening = data.views.findLastIndex((view, at) => at <= data.opening && suits(view));
  Object.assign(byId("detail"), { max: data.views.length - 1, value: Math.max(opening, 0) });
  byId("detail").disabled = data.views.length === 1;
  const offered = Object.entries(COLOURINGS).filter(([name]) => name in data.views[0].colours);
  byId("colour").append(
    html("option", { value: "" }, "no colours"),
    ...offered.map(([value, text]) => html("option", { value }, text)),
    ...data.groups.map((name, at) => html("option", { value: `group ${at}` }, `only ${name}`)),
  );
  if (!data.views[0].colours.time) {
    byId("colour").append(html("option", { disabled: "" }, "time (no durations)"));
  }
  byId("colour").value = data.findings ? "choices" : "";
  byId("pick").append(
    html("option", { value: "" }, "Pick one…"),
    ...data.lists.map(([label, numbers]) => html("optgroup", { label }, numbers.map(traceOption))),
  );
}
