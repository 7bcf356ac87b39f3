import itertools
import json
import platform
import sys

import numpy as np
import pytest
from pdfalearn import MDP, PDFA, export, learn, load, to_aalpy, to_networkx
from pdfalearn._cli import main

from tests.support import peers
from tests.support.automata import REBER, random_pdfa
from tests.support.machines import VENDING, random_machine
from tests.support.marked_automata import TIMED

NAMES = [
    *["two words", "tab\there", "line\nend", "cr\r", "", " ", '"', "\\", "%20", "%", "é", "雪"],
    *["\0", "<eps>", "<percent-encoded>", "0", "7up", "// x", "*/", "a-b", "a_b", "\u2028", "#"],
    *["end", "start", "init", "deadlock", "module", "true", "P", "s_", "last_", "min", "ma"],
    *["atLeastOneOf", "atMostOneOf", "exactlyOneOf"],
]
SMOOTHED = learn(REBER.sample(300, seed=0))
MODELS = {
    "final state": REBER,
    "smoothed": SMOOTHED,
    "stops": random_pdfa(0, 7, 4, degree=3),
    "only the empty word": PDFA(1, 0, {}, stop=[1.0]),
    "tiny": PDFA(1, 2, {0: {0: (0, 1 - 3e-13), 1: (0, 2e-13)}}, stop=[1e-13]),
    "thirds": PDFA(1, 3, {0: dict.fromkeys(range(3), (1, 1 / 3))}),
}
AWKWARD = learn([[name, other] for name in NAMES for other in NAMES[:2]])
LOADED = ["model.fst.txt", "model.sdfa", "model.pautomac"]


def words_of(model):
    short = (itertools.product(model.symbols[:6], repeat=length) for length in range(3))
    drawn = [] if model is MODELS["tiny"] else model.sample(10, seed=0)
    return [*itertools.chain(*short), *drawn, *([name] for name in model.symbols)]


def assert_same(found, model, words):
    np.testing.assert_allclose(found, np.exp(model.log_probability(words)), rtol=1e-11, atol=0)


def peer(module):
    """Storm and OpenFst have no wheel for some platforms."""
    has_wheels = sys.platform == "linux" and platform.machine() == "x86_64"
    if module in ("stormpy", "pywrapfst") and not (has_wheels and sys.version_info >= (3, 11)):
        pytest.importorskip(module)
    return peers.PEERS[module]


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
@pytest.mark.parametrize("module", peers.PEERS)
def test_the_real_tool_finds_the_same_probabilities(module, model, tmp_path):
    words = words_of(model)
    assert_same(peer(module)(model, words, tmp_path), model, words)


@pytest.mark.parametrize("module", peers.PEERS)
def test_any_text_gives_a_file_that_the_real_tool_reads(module, tmp_path):
    words = [[name] for name in NAMES]
    if module == "ebi":
        # It is asked in a format of lines, which cannot hold every name. It reads the whole model.
        words = [[name] for name in ("two words", "é", '"', "\\")]
    assert_same(peer(module)(AWKWARD, words, tmp_path), AWKWARD, words)


@pytest.mark.parametrize("name", LOADED)
@pytest.mark.parametrize("model", [*MODELS.values(), AWKWARD], ids=[*MODELS, "awkward"])
def test_an_export_loads_as_the_same_distribution(name, model, tmp_path):
    export(model, tmp_path / name)
    again, words = load(tmp_path / name), words_of(model)
    assert_same(np.exp(again.log_probability(words)), model, words)
    assert set(map(str, again.symbols)) == set(map(str, model.symbols))


def test_what_openfst_prints_loads_again(tmp_path):
    peer("pywrapfst")
    import pywrapfst as fst

    path, table_path = export(SMOOTHED, tmp_path / "model.att")
    table = fst.SymbolTable.read_text(str(table_path))
    compiler = fst.Compiler(arc_type="log", isymbols=table, osymbols=table)
    compiler.write(path.read_text())
    machine, words = compiler.compile(), words_of(SMOOTHED)
    for options in {}, {"acceptor": True, "isymbols": table}:
        path.write_text(machine.print(**options))
        scores = load(path).log_probability(words)
        assert scores == pytest.approx(SMOOTHED.log_probability(words), rel=1e-4)
    machine.write(str(path))
    with pytest.raises(ValueError, match="compiled FST"):
        load(path)


def test_what_ebi_writes_loads_again(tmp_path):
    import ebi

    (path,) = export(SMOOTHED, tmp_path / "model.sdfa")
    path.write_text(ebi.convert_stochastic_deterministic_finite_automaton(path.read_text()))
    words = words_of(SMOOTHED)
    assert_same(np.exp(load(path).log_probability(words)), SMOOTHED, words)


def test_a_symbol_named_end_leaves_that_label_to_the_end(tmp_path):
    peer("stormpy")
    model = learn([["end", "x"], ["x"], ["x"], ["x"]] * 50, smoothing=False)
    found = peers.storm_values(model, ['P=? [F "end"]', 'P=? [F "end_"]'], tmp_path)
    assert found == pytest.approx([1, 0.25])


@pytest.mark.parametrize("symbols", [[2, 1], [1, 2], [0, 1], [1, 0], [3, 1]])
def test_an_fst_loads_alike_with_names_and_with_numbers(symbols, tmp_path):
    model = PDFA(
        1, 2, {0: {symbols[0]: (0, 0.6), symbols[1]: (0, 0.3)}}, stop=[0.1], symbols=symbols
    )
    path, table = export(model, tmp_path / "model.fst.txt")
    assert load(path).get_probability(symbols[:1]) == pytest.approx(0.06)
    numbers = dict(line.split() for line in table.read_text().splitlines())
    lines = [line.split() for line in path.read_text().splitlines()]
    path.write_text(
        "".join(" ".join([*f[:2], *map(numbers.get, f[2:4]), *f[4:], "\n"]) for f in lines)
    )
    assert load(path).get_probability(symbols[:1]) == pytest.approx(0.06)


def test_labels_that_may_be_names_or_other_names_numbers_are_refused(tmp_path):
    (tmp_path / "model.fst.txt").write_text("0 1 1 1 0.5108256\n0 1 2 2 0.9162907\n1\n")
    (tmp_path / "model.syms").write_text("<eps> 0\n2 1\n1 2\n")
    with pytest.raises(ValueError, match="both a name and another name's number"):
        load(tmp_path / "model.fst.txt")


def test_storm_answers_questions_as_the_model_does(tmp_path):
    peer("stormpy")
    found = peers.storm_values(SMOOTHED, ['P=? [!"_1" U "_3"]', 'P=? [F "end"]'], tmp_path)
    assert found == pytest.approx([SMOOTHED.reach(3, avoid=1), 1], abs=1e-10)


@pytest.mark.parametrize("seed", range(8))
def test_storm_finds_an_mdp_s_best_and_worst_chances(seed, tmp_path):
    peer("stormpy")
    model = MDP(random_machine(seed, 12, partial=seed % 2))
    cases = list(itertools.product(["max", "min"], [None, 1, 7]))
    formulas = [f'P{best}=? [!"x" U{"" if n is None else f"<={n}"} "z"]' for best, n in cases]
    expected = [model.reach("z", avoid="x", steps=n, maximize=best == "max") for best, n in cases]
    assert peers.storm_values(model, formulas, tmp_path) == pytest.approx(expected, abs=1e-10)


def test_an_mdp_may_have_any_names(tmp_path):
    peer("stormpy")
    chances = {name: (index + 1) / 100 for index, name in enumerate(NAMES)}
    rows = {name: {name: (1, p), "miss": (1, 1 - p)} for name, p in chances.items()}
    model = MDP({0: rows, 1: {}})
    labels = peers.prism_names(*export(model, tmp_path / "names.prism"), "label")
    formulas = [f'Pmax=? [F "{labels.get(name, name)}"]' for name in NAMES]
    assert peers.storm_values(model, formulas, tmp_path) == pytest.approx([*chances.values()])


def test_propositions_and_sets_of_outputs_get_labels(tmp_path):
    peer("stormpy")
    chances = {"mud": 0.1, "mud__goal": 0.2, "sand__goal": 0.3, "wall": 0.4}
    model = MDP({0: {"go": {output: (1, p) for output, p in chances.items()}}, 1: {}})
    formulas = [f'Pmax=? [F "{label}"]' for label in ("goal", "mud", "mud__goal", "bad", "none")]
    found = peers.storm_values(
        model, formulas, tmp_path, labels={"bad": ["mud", "wall"], "none": []}
    )
    assert found == pytest.approx([0.5, 0.1, 0.2, 0.5, 0])
    found = peers.storm_values(REBER, ['P=? [F "odd"]'], tmp_path, labels={"odd": [2, 5]})
    assert found == pytest.approx([REBER.reach([2, 5])])


def test_aalpy_runs_an_mdp():
    model, other = MDP(VENDING), to_aalpy(MDP(VENDING))
    for run in model.sample(50, 8, seed=0):
        other.reset_to_initial()
        product = 1.0
        for input, output in run:
            moves = other.current_state.transitions[input]
            product *= sum(p for state, p in moves if state.output == output)
            assert other.step_to(input, output) == output
        assert np.log(product) == pytest.approx(model.log_probability([run])[0], abs=1e-12)


def test_aalpy_runs_a_chain_to_its_end():
    chain = to_aalpy(REBER)
    chain.reset_to_initial()
    outputs = [chain.step() for _ in range(200)]
    assert REBER.get_probability(outputs[: outputs.index("end")]) > 0


def test_networkx_has_an_mdp_s_edges():
    graph = to_networkx(MDP(VENDING))
    assert graph.number_of_edges() == len(MDP(VENDING).edges())
    assert graph[2][3]["kick", "crack"] == {"input": "kick", "output": "crack", "probability": 0.4}


def test_past_the_size_smoothing_is_dropped_and_the_export_says_so(tmp_path):
    size = SMOOTHED.nb_states * len(SMOOTHED.symbols)
    export(SMOOTHED, tmp_path / "whole.sdfa", max_edges=size)
    with pytest.warns(UserWarning, match=f"smoothing is dropped.* max_edges, {size - 1}"):
        export(SMOOTHED, tmp_path / "cut.sdfa", max_edges=size - 1)
    whole, cut = load(tmp_path / "whole.sdfa"), load(tmp_path / "cut.sdfa")
    assert whole.get_probability([5, 5]) > 0 == cut.get_probability([5, 5])
    assert cut.get_probability([0, 1, 4, 3]) >= whole.get_probability([0, 1, 4, 3]) > 0.05


def test_dropping_marks_is_said_in_a_warning_and_in_the_file(tmp_path):
    with pytest.warns(UserWarning, match="marks are dropped"):
        export(TIMED, tmp_path / "timed.pm")
    assert "// the marks are dropped" in (tmp_path / "timed.pm").read_text()


def test_a_symbol_too_long_for_openfst_is_cut(tmp_path):
    with pytest.warns(UserWarning, match="too long"):
        export(learn([["x" * 9000, "x" * 9001]]), tmp_path / "long.fst.txt")
    assert len(load(tmp_path / "long.fst.txt").symbols) == 2


def test_an_earlier_export_s_table_renames_nothing(tmp_path):
    export(learn(["ab"]), tmp_path / "model.pautomac")
    export(REBER, tmp_path / "model.pautomac")
    assert load(tmp_path / "model.pautomac").symbols == REBER.symbols


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((REBER, "model.txt"), ValueError, "give a format"),
        ((REBER, "model.txt", "dot"), ValueError, "format must be one of"),
        ((MDP(VENDING), "model.sdfa"), ValueError, "export an MDP as prism"),
        (("model.json", "model.sdfa"), TypeError, "not str"),
        ((REBER, "missing/model.sdfa"), OSError, "missing"),
    ],
)
def test_a_faulty_request_writes_nothing(arguments, error, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error, match=message):
        export(*arguments)
    assert not list(tmp_path.iterdir())


def test_the_command_converts_between_formats(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    REBER.save("reber.json")
    assert main(["export", "reber.json", "reber.fst.txt"]) == 0
    assert "wrote reber.fst.txt.syms" in capsys.readouterr().err
    assert main(["export", "reber.fst.txt", "-o", "out", "--format", "sdfa"]) == 0
    assert len(json.loads((tmp_path / "out").read_text())["transitions"]) == len(REBER.edges())
    assert main(["export", "out", "out", "--format", "prism"]) == 2
