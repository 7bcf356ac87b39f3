// What the panel opens with: how to use the page, how two samples differ, and how traces end.

import { button, joined, paragraph, section, small, table, tableRow } from "./dom.js";
import { percent, whole } from "./format.js";
import { data, follow, states, stepAt, STOP, sum, symbolName } from "./model.js";
import { showPanel } from "./panel.js";
import { chanceTable, marksSection, outlook, traceLink } from "./tables.js";

/** A place is lit if it has this share of the traffic of the busiest. */
const MINOR = 0.05;
const MARKINGS = '"#4+8" is state 4 and 8 more in one box. "5% go elsewhere" counts the visits ' +
  "that leave by arrows that are not drawn. A dashed box holds steps that come in any order.";
const KEYS = "In the graph, arrow keys move between states and Enter chooses one. Shift with an " +
  "arrow key pans, + and − zoom, and 0 fits. Anywhere, / searches and Escape comes back here.";

/** The places where the samples take the run of symbols that a finding is about. */
function showFinding({ text, run, anywhere, marked, examples }) {
  const paths = (anywhere ? [...states.keys()] : [0])
    .map((state) => follow(run, state).map((edge) => stepAt(edge.state, edge.symbol)))
    .filter((path) => path.length === run.length && path.every((step) => step?.traffic > 0))
    .sort((a, b) => a.at(-1)?.traffic - b.at(-1)?.traffic);
  const traffic = (path) => path.at(-1)?.traffic;
  const edges = paths.filter((path) => traffic(path) >= MINOR * traffic(paths.at(-1))).flat();
  const last = [...new Set(paths.flatMap((path) => path.slice(-1)))].reverse();
  const links = examples.map((number) => traceLink(data.traces[number]));
  const content = [
    paragraph(text),
    links.length > 0 && paragraph("Such as ", joined(links, " and "), "."),
    marked && marksSection(last, { from: true }),
    last.length > 0 && section("Its last step", chanceTable(last, { from: true })),
  ];
  const visited = edges.flatMap((e) => e.symbol === STOP ? e.state : [e.state, e.target]);
  showPanel("A difference", content, { states: visited, edges });
}

function findings({ headline, differences }) {
  const items = differences.map((found) => button(found.text, () => showFinding(found), "finding"));
  return section(headline, items);
}

/** The samples' own counts, for which the model's chances would only be estimates. */
function observed({ endings, having, open }) {
  const total = sum(data.samples, (size) => size);
  const row = ([name, count]) => tableRow([name, whole(count), percent(count / total)]);
  const named = (counts) => counts.map(([symbol, count]) => [symbolName(symbol), count]);
  const others = total - open - sum(endings, ([, count]) => count);
  const rest = [["(all others)", others], ["(still open)", open]].filter(([, count]) => count > 0);
  const share = open > 0 ? "Share so far" : "Share";
  return [
    section(
      "How the traces end",
      table(["Last event", "Traces", share], [...named(endings), ...rest], row, 8),
    ),
    having.length > 0 && section(
      "What they have at least once",
      table(["Event", "Traces", share], named(having), row, 8),
    ),
  ];
}

export function showOverview() {
  const content = [
    paragraph(
      "A box is a state: a point that a trace can be at. Traces start in the green one, " +
        "and end in those with a double border. Click a box or an arrow for its figures. Drag " +
        "to pan, and scroll to zoom.",
    ),
    data.findings && findings(data.findings),
    data.observed ? observed(data.observed) : outlook(0, undefined),
    section("Keys", small(MARKINGS), small(KEYS)),
  ];
  showPanel("Overview", content, {}, true);
}
