// Draws one of the views, and lights up the states and steps that the panel is about.

import { bringIntoSight, canvas, frame } from "./camera.js";
import { byId, svg } from "./dom.js";
import { data, steps, STOP } from "./model.js";
import { arc, arrowShape, boxShape } from "./shapes.js";

const BUSY = "#3d6a96", QUIET = "#9db0c3";
/** The most arrows that are added for lit steps which the view lacks. */
const MOST_EXTRA = 60;

/** What is drawn: `boxes` by state, `arrows` by `stepKey`, and what each element stands for. */
export const drawn = { view: null, boxes: new Map(), arrows: new Map(), meanings: new WeakMap() };
const shapes = new Map();
const extraLayer = svg("g");
let lit = { states: [], edges: [], odd: [] };

const stepKey = (step) => `${step.state} ${step.symbol}`;

function arrowStyle(arrow, at, colouring, name) {
  const band = colouring?.bands[at];
  return {
    colour: colouring ? colouring.colours[band] : arrow.weight > 0.2 ? BUSY : QUIET,
    width: colouring ? colouring.widths[band] : 0.8 + 3.5 * arrow.weight,
    lines: arrow.linesBy?.[name] ?? arrow.lines,
    label: arrow.label,
    kind: !arrow.steps.length ? "gap" : arrow.curve?.length ? "" : "arc",
  };
}

/** `name` is that of one of the view's colourings, or empty. */
export function drawView(view, name) {
  const [arrowLayer, boxLayer] = [svg("g"), svg("g")];
  const named = new Map(view.boxes.map((box) => [box.id, box]));
  for (const map of [drawn.boxes, drawn.arrows, shapes]) map.clear();
  const add = (layer, item, shape, meaning) => {
    shapes.set(item, shape);
    drawn.meanings.set(shape, meaning);
    layer.prepend(shape);
  };
  view.arrows.forEach((arrow, at) => {
    const curve = arrow.curve?.length
      ? arrow.curve
      : arc(named.get(arrow.from), named.get(arrow.to));
    const own = arrow.steps.map((number) => steps[number]);
    const shape = arrowShape(curve, {
      ...arrowStyle(arrow, at, view.colours[name], name),
      beside: !view.across,
    });
    shape.dataset.arrow = `${arrow.from} ${arrow.to}`;
    add(arrowLayer, arrow, shape, { steps: own });
    for (const step of own) drawn.arrows.set(stepKey(step), arrow);
  });
  for (const box of view.boxes) {
    // A box for one of a state's endings stands for the steps that lead to it.
    const entering = view.arrows.filter((arrow) => arrow.to === box.id).flatMap((a) => a.steps);
    const meaning = box.partOf === null
      ? { states: box.states, opens: box.opens }
      : { steps: entering.map((number) => steps[number]) };
    add(boxLayer, box, boxShape(box), meaning);
    for (const state of box.states) drawn.boxes.set(state, box);
  }
  byId("camera").replaceChildren(extraLayer, arrowLayer, boxLayer);
  const changed = drawn.view !== view;
  drawn.view = view;
  if (changed) reframe();
  paint();
}

export function reframe() {
  frame(drawn.view.size, (litBoxes().at(-1) ?? drawn.boxes.get(0)).place);
}

export const shapeOf = (item) => shapes.get(item);
const litBoxes = () => lit.states.map(litBox).filter(Boolean);

/** The box of a lit state. Of the several of an end, it is the one that a lit edge leads to. */
function litBox(state) {
  const edge = lit.edges.find((edge) => edge.target === state && drawn.arrows.has(stepKey(edge)));
  const id = edge && drawn.arrows.get(stepKey(edge)).to;
  return drawn.view.boxes.find((box) => box.id === id) ?? drawn.boxes.get(state);
}

function paint() {
  for (const shape of canvas.querySelectorAll(".lit")) shape.classList.remove("lit", "odd");
  for (const box of litBoxes()) shapes.get(box).classList.add("lit");
  const [extra, odd] = [new Map(), new Set(lit.odd)];
  for (const edge of lit.edges.filter((edge) => edge.symbol !== STOP)) {
    const [from, to] = [drawn.boxes.get(edge.state), drawn.boxes.get(edge.target)];
    let shape = shapes.get(drawn.arrows.get(stepKey(edge))) ?? extra.get(`${from?.id} ${to?.id}`);
    if (!shape && from && to && extra.size < MOST_EXTRA) {
      shape = arrowShape(arc(from, to), { colour: null, width: 1.5, kind: "extra" });
      extra.set(`${from.id} ${to.id}`, shape);
    }
    shape?.classList.add("lit", ...(odd.has(edge) ? ["odd"] : []));
  }
  extraLayer.replaceChildren(...extra.values());
  canvas.classList.toggle("dimmed", canvas.querySelector(".lit") !== null);
}

/** Lights up states and edges, of which the `odd` ones surprise. The last state matters most. */
export function light({ states = [], edges = [], odd = [] }) {
  lit = { states, edges, odd };
  paint();
  if (litBoxes().length) bringIntoSight(litBoxes().map((box) => box.place));
}

/** The lit states that this view lacks, and the first view that has them all. */
export function litButHidden() {
  const hidden = new Set(lit.states.filter((state) => !litBox(state)));
  const hasAll = (view) => {
    const shown = new Set(view.boxes.flatMap((box) => box.states));
    return lit.states.every((state) => shown.has(state));
  };
  return { count: hidden.size, level: hidden.size ? data.views.findIndex(hasAll) : -1 };
}
