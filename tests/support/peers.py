"""The probability of words, as other tools find it in a model's export. Each is the real tool."""

import json
import math
import re
from fractions import Fraction
from urllib.parse import unquote

from pdfalearn import export, to_aalpy, to_networkx


def openfst(model, words, folder):
    import pywrapfst as fst

    path, table_path = export(model, folder / "model.fst.txt")
    table = fst.SymbolTable.read_text(str(table_path))
    escaped = table.member("<percent-encoded>")
    labels = {name: n for n, name in table if n and name != "<percent-encoded>"}
    if escaped:
        labels = {"" if name == "%" else unquote(name): n for name, n in labels.items()}
    compiler = fst.Compiler(arc_type="log64", isymbols=table, osymbols=table)
    compiler.write(path.read_bytes().decode())
    machine = compiler.compile().arcsort()

    def weight(word, final):
        chain = fst.Compiler(arc_type="log64")
        for state, label in enumerate(labels[str(symbol)] for symbol in word):
            chain.write(f"{state} {state + 1} {label} {label}\n")
        chain.write(f"{len(word)} {final!r}\n")
        path = fst.compose(chain.compile(), machine)
        distances = fst.shortestdistance(path, reverse=True)
        return float(distances[path.start()]) if distances else math.inf

    # It shows nine digits of a weight. Taking those off leaves the next nine.
    rough = [weight(word, 0.0) for word in words]
    return [
        0.0 if nats == math.inf else math.exp(-nats - weight(word, -nats))
        for word, nats in zip(words, rough, strict=True)
    ]


def prism_names(path, kind):
    """The identifier of each label or action that the file says it renamed."""
    notes = re.findall(rf"^// the {kind} (\w+) is (.*)", path.read_text(), re.MULTILINE)
    return {json.loads(text): identifier for identifier, text in notes}


def storm(model, words, folder):
    import stormpy

    (path,) = export(model, folder / "model.prism")
    chain, names = (
        stormpy.build_model(stormpy.parse_prism_program(str(path))),
        prism_names(path, "label"),
    )
    (end,) = re.findall(r'^// the label "(\w+)" holds once', path.read_text(), re.MULTILINE)

    def probability(word):
        (state,), product = chain.initial_states, 1.0
        for label in [*(names.get(str(symbol), str(symbol)) for symbol in word), end]:
            row = chain.transition_matrix.get_row(state)
            moves = [(own.column, own.value) for own in row]
            moves = [own for own in moves if label in chain.labeling.get_labels_of_state(own[0])]
            if not moves:
                return 0.0
            ((state, p),) = moves
            product *= p
        return product

    return list(map(probability, words))


def storm_values(model, formulas, folder, **options):
    """The value of each PRISM formula in the export's initial state, in exact arithmetic."""
    import stormpy

    (path,) = export(model, folder / "model.prism", **options)
    program = stormpy.parse_prism_program(str(path))
    built = stormpy.build_model(program)
    environment = stormpy.environments.exact()
    results = (
        stormpy.model_checking(built, own, environment=environment)
        for own in stormpy.parse_properties(";".join(formulas), program)
    )
    return [float(result.get_value(built.initial_states[0])) for result in results]


def ebi(model, words, folder):
    import ebi

    (path,) = export(model, folder / "model.sdfa")

    def probability(word):
        language = "".join(f"{line}\n" for line in ["finite language", 1, len(word), *word])
        return float(Fraction(*ebi.probability_log(path.read_text(), language)[1:]))

    return list(map(probability, words))


def aalpy(model, words, _):
    chain = to_aalpy(model)

    def probability(word):
        state, product = chain.initial_state, 1.0
        for symbol in word:
            moves = [own for own in state.transitions if own[0].output == symbol]
            if not moves:
                return 0.0
            ((state, p),) = moves
            product *= p
        return product * sum(p for target, p in state.transitions if not target.transitions)

    return list(map(probability, words))


def networkx(model, words, _):
    graph = to_networkx(model)

    def probability(word):
        state, product = 0, 1.0
        for symbol in word:
            moves = [own for own in graph.out_edges(state, data=True) if own[2]["symbol"] == symbol]
            if not moves:
                return 0.0
            ((_, state, data),) = moves
            product *= data["probability"]
        return product * graph.nodes[state]["stop"]

    return list(map(probability, words))


# By the module that each needs.
PEERS = {"pywrapfst": openfst, "stormpy": storm, "ebi": ebi, "aalpy": aalpy, "networkx": networkx}
