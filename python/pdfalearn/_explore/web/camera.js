// Pans and zooms the graph, by dragging, the wheel and two fingers.

import { byId } from "./dom.js";

const MARGIN = 16;
/** Scales: the largest, the most that fitting enlarges, and where text is easy, fair, small or hopeless. */
const CLOSEST = 4, ENLARGED = 1.25, LEGIBLE = 0.8, FAIR = 0.62, SMALL = 0.55, FAR = 0.25;
/** A press that moves fewer pixels than this is a click. */
const SLIP = 4;

export const canvas = byId("graph");
const camera = { x: 0, y: 0, scale: 1, width: 1, height: 1 };

function place(x, y, scale) {
  Object.assign(camera, { x, y, scale });
  byId("camera").setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  canvas.classList.toggle("far", scale < FAR);
}

function fittingScale(width, height) {
  const room = (pixels) => Math.max(pixels - 2 * MARGIN, 1);
  return Math.min(room(canvas.clientWidth) / width, room(canvas.clientHeight) / height, ENLARGED);
}

/** Centres on a point as nearly as the graph's edges allow. */
function lookAt(x, y, scale) {
  const offset = (at, size, pixels) => {
    const spare = pixels - size * scale;
    if (spare >= 2 * MARGIN) return spare / 2;
    return Math.min(MARGIN, Math.max(spare - MARGIN, pixels / 2 - at * scale));
  };
  const left = offset(x, camera.width, canvas.clientWidth);
  place(left, offset(y, camera.height, canvas.clientHeight), scale);
}

/** Whether a graph of this size can be read when all of it is shown. */
export const isLegible = ([width, height]) => fittingScale(width, height) >= FAIR;

export const pan = (dx, dy) => place(camera.x + dx, camera.y + dy, camera.scale);
export const fit = () => lookAt(0, 0, fittingScale(camera.width, camera.height));

export function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  const least = fittingScale(camera.width, camera.height) / 2;
  const change = Math.min(CLOSEST, Math.max(least, camera.scale * factor)) / camera.scale;
  place(x - (x - camera.x) * change, y - (y - camera.y) * change, camera.scale * change);
}

/** Takes in a new graph: all of it if it can then be read, and otherwise the part at a point. */
export function frame([width, height], [x, y]) {
  Object.assign(camera, { width, height });
  const scale = fittingScale(width, height);
  lookAt(x, y, scale >= SMALL ? scale : LEGIBLE);
}

/** Shows all the boxes at `places` if they can then be read, and otherwise the last of them. */
export function bringIntoSight(places) {
  const span = (axis) => [
    Math.min(...places.map((place) => place[axis] - place[axis + 2] / 2)),
    Math.max(...places.map((place) => place[axis] + place[axis + 2] / 2)),
  ];
  const [[left, right], [top, bottom]] = [span(0), span(1)];
  const inside = (x, y) => {
    const [across, down] = [camera.x + x * camera.scale, camera.y + y * camera.scale];
    return across >= 0 && across <= canvas.clientWidth && down >= 0 && down <= canvas.clientHeight;
  };
  if (camera.scale >= FAR && inside(left, top) && inside(right, bottom)) return;
  const most = fittingScale(right - left, bottom - top);
  if (most < SMALL && places.length > 1) return bringIntoSight(places.slice(-1));
  lookAt((left + right) / 2, (top + bottom) / 2, Math.min(most, Math.max(camera.scale, LEGIBLE)));
}

/** Listens to the pointer. `click` gets the element under a press that was no drag. */
export function steer(click) {
  const pointers = new Map();
  let pressed = null, moved = 0;
  const local = (event) => {
    const { left, top } = canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    pointers.set(event.pointerId, local(event));
    canvas.setPointerCapture(event.pointerId);
    pressed = event.target;
    moved = pointers.size > 1 ? Infinity : 0;
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId)) return;
    const [[x0, y0], [x, y]] = [pointers.get(event.pointerId), local(event)];
    pointers.set(event.pointerId, [x, y]);
    moved += Math.hypot(x - x0, y - y0);
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (!other) return pan(x - x0, y - y0);
    const apart = (px, py) => Math.hypot(px - other[0], py - other[1]) || 1;
    zoom(apart(x, y) / apart(x0, y0), other[0], other[1]);
  });
  canvas.addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && moved < SLIP) click(pressed);
  });
  canvas.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const [x, y] = local(event);
    const pixels = event.deltaY * (event.deltaMode === event.DOM_DELTA_PIXEL ? 1 : 30);
    zoom(Math.exp(-pixels / 500), x, y);
  }, { passive: false });
}
