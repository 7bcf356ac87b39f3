// Joins the controls to what they do, and opens the page.

import { fit, steer, zoom } from "./camera.js";
import { fillControls, redraw } from "./controls.js";
import { showStates, showSteps } from "./details.js";
import { byId } from "./dom.js";
import { drawn, reframe } from "./graph.js";
import { listenToKeys, moveCursor, ZOOM_STEP } from "./keys.js";
import { data } from "./model.js";
import { showOverview } from "./overview.js";
import { go } from "./panel.js";
import { showSearch } from "./search.js";
import { fillSummary } from "./summary.js";
import { walkSymbols, walkText, walkTrace } from "./walk.js";

Object.assign(go, {
  overview: showOverview,
  steps: showSteps,
  symbols: walkSymbols,
  trace: walkTrace,
  states(members) {
    moveCursor(members[0]);
    showStates(members);
  },
  level(level) {
    byId("detail").value = level;
    redraw();
  },
});

function clicked(element) {
  const meaning = drawn.meanings.get(element.closest(".box, .arrow"));
  if (meaning?.opens) {
    const isOpen = (view) => !view.boxes.some((box) => box.opens);
    const level = Number(byId("detail").value);
    go.level(data.views.findIndex((view, at) => at > level && isOpen(view)));
  }
  if (meaning?.states?.length) go.states(meaning.states);
  else if (meaning?.steps?.length) go.steps(meaning.steps);
  else if (element === byId("graph")) go.overview();
}

function pressed(event) {
  if (event.key === "Escape") go.overview();
  if (event.key === "/" && !event.target.matches("input[type=search], textarea")) {
    event.preventDefault();
    byId("search").focus();
  }
}

const on = (id, type, action) => byId(id).addEventListener(type, () => action(byId(id).value));

fillSummary();
fillControls();
redraw();
showOverview();
steer(clicked);
listenToKeys(go.states);
document.addEventListener("keydown", pressed);
on("detail", "input", redraw);
on("colour", "change", redraw);
on("search", "input", showSearch);
on("trace", "input", walkText);
on("pick", "change", (number) => number ? walkTrace(data.traces[number]) : go.overview());
on("zoom-in", "click", () => zoom(ZOOM_STEP));
on("zoom-out", "click", () => zoom(1 / ZOOM_STEP));
on("fit", "click", fit);
// In a notebook, the page may have no size yet when it first draws.
new ResizeObserver(reframe).observe(document.documentElement);
