// The subjects that a click gives: a state, a box of several, and the steps of an arrow.

import { button, paragraph, section, table, tableRow } from "./dom.js";
import { counted, figure, percent } from "./format.js";
import {
  data,
  likeliestWayIn,
  likeliestWayOn,
  sideName,
  stateName,
  states,
  STOP,
  sum,
  symbolName,
  visits,
} from "./model.js";
import { go, showPanel } from "./panel.js";
import { chanceTable, examplesSection, marksSection, runText, stateLink } from "./tables.js";

/** How often a trace takes `some` steps, and each sample does. */
function usage(some, noun) {
  const counts = data.samples.map((total, side) => {
    const count = counted(sum(some, (step) => step.counts[side]), noun);
    return `${count} in ${counted(total, "trace")}${sideName(side) && ` of ${sideName(side)}`}`;
  });
  const mean = `${figure(sum(some, (step) => step.traffic))} a trace on average`;
  return paragraph(
    counts.length ? `${counts.join(", and ")}: ${mean}.` : `The model expects ${mean}.`,
  );
}

/** The likeliest trace that gets to `state`, takes the symbols `through`, and goes on from `next`. */
function ways(state, through, next) {
  const before = likeliestWayIn(state);
  if (!before) return paragraph("No way along the edges leads here from the start.");
  const after = through.includes(STOP) ? [] : likeliestWayOn(next);
  const walk = (symbols) => () => go.symbols(symbols);
  return [
    before.length > 0 && section("Likeliest way in", button(runText(before), walk(before))),
    after.length > 0 && section(
      "Likeliest way on",
      button(
        after[0] === STOP ? "stop here" : runText(after),
        walk([...before, ...through, ...after]),
      ),
    ),
  ];
}

export function stateTable(shown) {
  const row = (state) => tableRow([stateLink(state), figure(visits(state))]);
  return table(["State", "Visits a trace"], shown, row, 8);
}

function sources(state) {
  const row = (step) =>
    tableRow([
      [stateLink(step.state), ", by ", button(symbolName(step.symbol), () => go.steps([step]))],
      visits(state) > 0 ? percent(step.traffic / visits(state)) : "–",
    ]);
  const { into } = states[state];
  return into.length > 0 &&
    section("Comes from", table(["State", "Share of visits"], into, row, 5));
}

/** One state, or the several of a box, busiest first. */
export function showStates(members) {
  const [state] = members, several = members.length > 1;
  const out = members.flatMap((member) => states[member].out).sort((a, b) => b.traffic - a.traffic);
  const places = { from: several, to: true };
  const content = [
    usage(out, "visit"),
    several && [
      paragraph(`This box joins ${members.length} states that the same events lead to.`),
      stateTable(members),
    ],
    section("What comes next", chanceTable(out, places)),
    marksSection(out, { from: several }),
    ways(state, [], state),
    !several && sources(state),
    examplesSection(out),
  ];
  const title = stateName(state) + (several ? `+${members.length - 1}` : "");
  showPanel(title, content, { states: members, edges: [...out, ...states[state].into] });
}

/** One step, or the several of an arrow. */
export function showSteps(some) {
  const shown = [...some].sort((a, b) => b.traffic - a.traffic);
  const [{ state, symbol, target }] = shown;
  const others = new Set(shown.map((step) => step.symbol)).size - 1;
  const content = [
    usage(shown, "time"),
    chanceTable(shown, { from: true, to: true }),
    marksSection(shown, { from: shown.length > 1 }),
    ways(state, [symbol], target),
    examplesSection(shown),
  ];
  const ends = shown.flatMap((step) =>
    step.symbol === STOP ? step.state : [step.target, step.state]
  );
  const title = symbolName(symbol) + (others ? ` and ${counted(others, "other")}` : "");
  showPanel(title, content, { states: ends.reverse(), edges: shown });
}
