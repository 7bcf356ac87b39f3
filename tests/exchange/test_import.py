import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
from pdfalearn import FormatError, certify, distance, export, load, read, to_graphviz
from pdfalearn._cli import main

from tests.support.automata import REBER

# FlexFringe wrote these from the traces in `reber`, with its alergia.ini and --outputsinks 1.
FLEXFRINGE = Path(__file__).parent / "flexfringe"
MAIN, SINKS = "reber.ff.final.json", "reber.ff.finalsinks.json"

HALF = -math.log(0.5)
SDFA = """{"initialState": 4, "transitions": [
{"from": 4, "to": 9, "label": "a", "prob": "1/1"},
{"from": 9, "to": 9, "label": "b", "prob": 0.5}]}"""
PAUTOMAC = """I: (state)
\t(4) 1.0
F: (state)
\t(9) 0.5
S: (state,symbol)
\t(4,7) 1.0
\t(9,3) 1.0
T: (state,symbol,state)
\t(4,7,9) 1.0
\t(9,3,9) 1.0
"""
ACCEPTOR = f"4 9 a\n9 9 b {HALF}\n9 {HALF}\n"


@pytest.fixture
def loaded(tmp_path):
    def loaded(text, table=None, encoding="utf-8"):
        (tmp_path / "model.txt").write_bytes(text.encode(encoding))
        if table is not None:
            (tmp_path / "model.syms").write_text(table)
        return load(tmp_path / "model.txt")

    return loaded


@pytest.mark.parametrize(
    ("text", "table", "first", "rest"),
    [
        (SDFA, None, "a", "b"),
        (PAUTOMAC, None, 7, 3),
        (ACCEPTOR, None, "a", "b"),
        (f"4\t9\ta\ta\n9\t9\tb\tb\t{HALF}\n9\t{HALF}\n", None, "a", "b"),
        ("4 9 1 1\n9 9 2 2 0.693147\n9 0.693147\n", None, 1, 2),
        (f"4 9 1\n9 9 2 {HALF}\n9 {HALF}\n4 Infinity\n", "<eps> 0\na 1\nb 2\n", "a", "b"),
    ],
)
@pytest.mark.parametrize("saved", ["utf-8", "utf-8-sig", "crlf", "cr", "padded"])
def test_each_format_gives_its_distribution(text, table, first, rest, saved, loaded):
    text = text.replace("\n", {"crlf": "\r\n", "cr": "\r", "padded": " \n\n"}.get(saved, "\n"))
    model = loaded(text, table, saved if saved.startswith("utf") else "utf-8")
    words = [[], [first], [first, rest, rest], [rest]]
    assert np.exp(model.log_probability(words)) == pytest.approx([0, 0.5, 0.125, 0], abs=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SDFA.replace('9, "to": 9, "label": "b"', '4, "to": 4, "label": "a"'), "4 is not determ"),
        (SDFA.replace('"from": 9', '"from": 4'), "state 4 is not normalised.* 1.5"),
        (SDFA.replace("0.5", "-0.5"), "state 9 is not normalised"),
        (SDFA.replace("0.5", "1"), "state 9 cannot end"),
        (SDFA.replace("1/1", "1/0"), "transition 0, of state 4: '1/0' is not a probability"),
        (SDFA.replace('"label": "b", ', ""), 'transition 1 has no "label"'),
        (SDFA[:-9], "read as Ebi's .sdfa: .*line 3"),
        (PAUTOMAC.replace("(9,3,9) 1.0", "(9,3,9) 0.5\n(9,3,4) 0.5"), "state 9 is not determ"),
        (PAUTOMAC.replace("(4) 1.0", "(4) 0.5\n(9) 0.5"), "state 4 and state 9 are both initial"),
        (PAUTOMAC.replace("(9,3) 1.0", "(9,3) 0.8"), "state 9 is not normalised.* 0.9"),
        (PAUTOMAC.replace("\t(9,3,9) 1.0\n", ""), "state 9 is not normalised: after symbol 3"),
        (PAUTOMAC.replace("(9) 0.5", "(9) 0,5"), "line 4: .* not '0,5'"),
        (PAUTOMAC.partition("T:")[0], "cut short"),
        (ACCEPTOR + "9 4 b 30\n", "state 9 is not deterministic"),
        (ACCEPTOR.replace(" a", " <eps>"), "line 1: state 4 is not deterministic.* epsilon"),
        (ACCEPTOR.replace(f"9 {HALF}\n", "9\n"), "state 9 is not normalised.* 1.5"),
        (ACCEPTOR.replace("4 9 a", "4 8 a"), "state 8 is not normalised.* to 0,"),
        (ACCEPTOR.replace(f"b {HALF}", "b nan"), "state 9 is not normalised"),
        ("0 1 a x 0\n1\n", "line 1: state 0 has an arc whose input and output differ"),
        ("dtmc\nmodule m\nendmodule\n", "PRISM's language is only written"),
    ],
)
def test_a_faulty_model_is_refused_and_its_state_named(text, message, loaded):
    with pytest.raises(FormatError, match=f"model.txt: .*{message}"):
        loaded(text)


def test_a_table_that_lacks_a_label_is_refused(loaded):
    with pytest.raises(FormatError, match=r"model\.syms lacks the label 'b'"):
        loaded(ACCEPTOR, "<eps> 0\na 1\n")


def test_an_imported_model_is_a_model_like_any_other(tmp_path):
    model = load(*export(REBER, tmp_path / "reber.sdfa"))
    assert distance(model, REBER, "kl").value == pytest.approx(0, abs=1e-12)
    assert certify(model, REBER.sample(5000, seed=0)).tv.high < 0.2
    assert "->" in to_graphviz(model).source
    model.save(tmp_path / "reber.json")
    assert load(tmp_path / "reber.json") == model


def test_the_competition_s_models_give_its_solution(data):
    folder = data / "pautomac"
    true = np.loadtxt(folder / "7.pautomac_solution.txt", skiprows=1)
    model = load(folder / "7.pautomac_model.txt")
    own = np.exp(model.log_probability(read(folder / "7.pautomac.test")))
    np.testing.assert_allclose(own / own.sum(), true, rtol=1e-9)
    with pytest.raises(FormatError, match=r"state \d+ is not deterministic"):
        load(folder / "39.pautomac_model.txt")


def document(name):
    return json.loads((FLEXFRINGE / name).read_text())


def test_flexfringe_s_counts_are_the_probabilities():
    model, parts = load(FLEXFRINGE / MAIN), [document(MAIN), document(SINKS)]
    nodes = {str(node["id"]): node["data"] for part in parts for node in part["nodes"]}
    targets = {(e["source"], e["name"]): e["target"] for part in parts for e in part["edges"]}
    words, met = list(read(FLEXFRINGE / "reber", format="abbadingo")), set()
    for word, score in zip(words, model.log_probability(words), strict=True):
        node, product = str(parts[0]["nodes"][0]["id"]), 1.0
        for symbol in [*map(str, word), None]:
            data = nodes[node]
            count = data["total_final"] if symbol is None else int(data["trans_counts"][symbol])
            product *= count / (data["total_paths"] + data["total_final"])
            met.add(node)
            node = targets.get((node, symbol))
        assert math.exp(score) == pytest.approx(product, rel=1e-12)
    assert met == nodes.keys() > {str(node["id"]) for node in parts[0]["nodes"]}
    assert sum(edge.count for edge in model.edges() if edge.state == 0) == len(words)


def test_without_its_sinks_it_is_refused(tmp_path):
    with pytest.raises(FormatError, match=f"lacks the state .* keep {SINKS}"):
        load(shutil.copy(FLEXFRINGE / MAIN, tmp_path))


def test_the_sinks_alone_are_refused():
    with pytest.raises(FormatError, match="load the main file"):
        load(FLEXFRINGE / SINKS)


def test_the_sinks_of_another_run_are_refused(tmp_path):
    other = document(SINKS)
    for node in other["nodes"]:
        node["id"] -= 1
    (tmp_path / SINKS).write_text(json.dumps(other))
    with pytest.raises(FormatError, match="from two runs"):
        load(shutil.copy(FLEXFRINGE / MAIN, tmp_path))


def test_a_dfa_or_a_guarded_model_of_flexfringe_is_refused(loaded):
    guarded, dfa = document(MAIN), document(MAIN)
    guarded["edges"].append(guarded["edges"][0] | {"target": "999"})
    with pytest.raises(FormatError, match=r"state -?\d+ is not deterministic"):
        loaded(json.dumps(guarded))
    for node in dfa["nodes"]:
        node["data"].pop("trans_counts", None)
    with pytest.raises(FormatError, match="has no counts of symbols"):
        loaded(json.dumps(dfa))


def test_the_commands_take_another_tool_s_model(capsys):
    traces = [str(FLEXFRINGE / "reber"), "--format", "abbadingo"]
    assert main(["score", str(FLEXFRINGE / MAIN), *traces]) == 0
    assert "-inf" not in capsys.readouterr().out
