"""How exactly other tools read the exports, and how exactly their models are read here."""

import gzip
import json
import math
import subprocess
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from pdfalearn import PDFA, export, learn, learn_mdp, load, read

from benches.support.common import (
    cpu_seconds,
    scaled,
    table,
)
from benches.support.mdp_targets import Target
from benches.support.pautomac import Problem, problems
from tests.support.automata import random_pdfa
from tests.support.peers import PEERS, storm_values

Row = list[object]


def read_by_peers(data: Path, problem: Problem, folder: Path) -> Iterator[Row]:
    model = learn(read(problem.train))
    words = list(problem.solution[0][:200])
    own = np.exp(model.log_probability(words))
    for peer in PEERS.values():
        error = np.abs(np.array(peer(model, words, folder)) / own - 1).max()
        yield [peer.__name__, f"200 words of problem {problem.number}", f"{error:.0e}"]
    for name in "first_grid", "mqtt", "tcp":
        target = Target(data / "mdp", name)
        process = learn_mdp(target.runs(scaled(10_000, 100), 0))
        # The benchmark's own formulas, word for word.
        formulas = (data / "mdp" / f"{name}.props").read_text().split("\n")
        theirs = np.array(storm_values(process, list(filter(str.strip, formulas)), folder))
        own = np.array([one.strategy(process).probability for one in target.properties])
        yield ["storm", f"the properties of {name}", f"{np.abs(theirs / own - 1).max():.0e}"]


def true_model_row(problem: Problem) -> Row:
    """The competition's own model, against its solution, which has 12 digits."""
    model = load(problem.folder / f"{problem.number}.pautomac_model.txt")
    words, true = problem.solution
    own = np.exp(model.log_probability(words))
    return [problem.number, model.nb_states, f"{np.abs(own / own.sum() / true - 1).max():.0e}"]


def flexfringe_row(problem: Problem, binary: Path, ini: Path, folder: Path) -> Row:
    with gzip.open(problem.train, "rt") as file:
        header, *words = file.read().splitlines()
    path = folder / f"{problem.number}.dat"
    path.write_text("\n".join([header, *(f"1 {word}" for word in words)]) + "\n")
    command = [binary.resolve(), "--ini", ini.resolve(), "--outputsinks", "1", path]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    files = [Path(f"{path}.ff.final{part}.json") for part in ("", "sinks")]
    documents = [json.loads(file.read_text(), strict=False) for file in files]
    model = load(files[0])
    return [problem.number, ini.stem, model.nb_states, *against_counts(model, documents)]


def against_counts(model: PDFA, documents: list[dict]) -> Row:
    """Walks the file's graph and the model together: the nodes met, and the largest difference."""
    nodes = {int(node["id"]): node["data"] for own in documents for node in own["nodes"]}
    edges = (edge for own in documents for edge in own["edges"])
    targets = {(int(edge["source"]), edge["name"]): int(edge["target"]) for edge in edges}
    pairs = [(int(documents[0]["nodes"][0]["id"]), 0)]
    seen, worst = set(pairs), 0.0
    for node, state in pairs:
        total = nodes[node]["total_paths"] + nodes[node]["total_final"]
        worst = max(worst, abs(model.stop_probability(state) - nodes[node]["total_final"] / total))
        moves = {str(symbol): (p, to) for symbol, p, to in model.get_next_transitions(state)}
        for symbol, count in nodes[node].get("trans_counts", {}).items():
            if int(count):
                p, to = moves.get(symbol, (math.inf, 0))
                worst = max(worst, abs(p - int(count) / total))
                if (pair := (targets[node, symbol], to)) not in seen:
                    seen.add(pair)
                    pairs.append(pair)
    return [f"{len(pairs)} of {len(nodes)}", f"{worst:.0e}"]


def deterministic_problems(data: Path) -> dict[int, Problem]:
    return {problem.number: problem for problem in problems(data) if problem.deterministic}


@table("read by", "what", "largest relative difference")
def exports(data: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield from read_by_peers(data, deterministic_problems(data)[7], Path(folder))


@table("problem", "states", "largest relative difference")
def true_models(data: Path) -> Iterator[Row]:
    return map(true_model_row, deterministic_problems(data).values())


@table("problem", "settings", "states", "nodes met", "largest difference")
def flexfringe_models(data: Path, flexfringe: Path | None, ini: list[Path]) -> Iterator[Row]:
    chosen = deterministic_problems(data)
    with tempfile.TemporaryDirectory() as folder:
        for settings in ini if flexfringe else []:
            for number in 7, 9, 24:
                yield flexfringe_row(chosen[number], flexfringe, settings, Path(folder))


@table("file", "edges", "CPU seconds to load", "against the saved model")
def loading() -> Iterator[Row]:
    states, symbols = scaled((400, 600), (5, 5))
    model = random_pdfa(1, states, symbols)
    with tempfile.TemporaryDirectory() as folder:
        model.save(saved := Path(folder, "model.json"))
        paths = [saved, *(export(model, Path(folder, name))[0] for name in ("a.sdfa", "a.fst.txt"))]
        own, *times = (min(cpu_seconds(partial(load, path)) for _ in range(3)) for path in paths)
    for name, seconds in zip((".sdfa", "OpenFst"), times, strict=True):
        yield [name, f"{states * symbols:,}", f"{seconds:.2f}", f"{seconds / max(own, 1e-9):.1f} ×"]


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--flexfringe", type=Path, help="a FlexFringe binary")
    parser.add_argument("--ini", type=Path, nargs="+", default=[], help="its settings")


PARTS = [exports, true_models, flexfringe_models, loading]
