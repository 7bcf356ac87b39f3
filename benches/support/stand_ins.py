"""Small generated files with the names and layouts of the public data, for the smoke run.

A benchmark that reads a new data set needs a function here, listed in `write`.
"""

import gzip
from pathlib import Path

import numpy as np
from pdfalearn import PDFA, Sample, export

from benches.support import spice
from benches.support.logs import CHANGES, EVENT_ATTRIBUTES, RAW_LOG_PATTERNS
from tests.support.automata import random_pdfa

# The activities include those that the benchmarks look for in the real logs.
_STEPS = {
    0: {"A_SUBMITTED": (1, 1.0)},
    1: {"W_CALL": (1, 0.5), "O_CREATED": (2, 0.5)},
    2: {"O_SENT": (3, 1.0)},
    3: {"W_CALL": (3, 0.3), "O_SENT": (3, 0.2), "A_FINALIZED": (4, 0.5)},
    4: {"A_APPROVED": (5, 0.6), "Send for Credit Collection": (5, 0.4)},
}
PROCESS = PDFA(5, 7, _STEPS, symbols=sorted({name for row in _STEPS.values() for name in row}))
TARGET = random_pdfa(0, 4, 5)


def write(folder: Path) -> None:
    for write_set in pautomac, spice_problems, logs, drift, raw_logs, mdp, labelled:
        write_set(folder)


def save(path: Path, lines: list[str]) -> None:
    path.parent.mkdir(exist_ok=True)
    content = "".join(f"{line}\n" for line in lines).encode()
    path.write_bytes(gzip.compress(content, 1) if path.suffix == ".gz" else content)


def with_lengths(sample: Sample) -> list[str]:
    """The lines of a file in PAutomaC's format."""
    traces = (" ".join(map(str, (len(trace), *trace))) for trace in sample)
    return [f"{len(sample)} {len(sample.symbols)}", *traces]


def pautomac(data: Path) -> None:
    folder, kinds = data / "pautomac", {1: "HMM", 2: "PFA", 7: "DPFA"}
    rows = (f"{number},{kind},4,10,10.1" for number, kind in kinds.items())
    save(folder / "published.csv", ["problem,type,target_states,floor,shibata_yoshinaka", *rows])
    for number in kinds:
        train, test = TARGET.sample(2000, seed=number), TARGET.sample(10, seed=0)
        chances = np.exp(TARGET.log_probability(test))
        save(folder / f"{number}.pautomac.train.gz", with_lengths(train))
        save(folder / f"{number}.pautomac.test", with_lengths(test))
        save(folder / f"{number}.pautomac_solution.txt", [str(len(test)), *map(str, chances)])
        export(TARGET, folder / f"{number}.pautomac_model.txt")


def spice_problems(data: Path) -> None:
    for number in spice.PROBLEMS:
        stem = f"{data / 'spice' / str(number)}.spice"
        save(Path(f"{stem}.train.gz"), with_lengths(TARGET.sample(200, seed=number)))
        save(Path(f"{stem}.prefix.private.gz"), with_lengths(TARGET.sample(5, seed=0)))
        save(Path(f"{stem}.target.private.gz"), ["1 0 1"] * 5)


def xes(cases: int, attributes: list[str]) -> list[str]:
    """The lines of a log in which a case starts every hour."""
    rng, lines = np.random.default_rng(0), ["<log>"]
    for case, trace in enumerate(PROCESS.sample(cases, seed=0)):
        seconds = 3600 * case + np.cumsum(rng.integers(1, 3600, len(trace)))
        lines.append(
            f'<trace><string key="concept:name" value="{case}"/>'
            f'<int key="AMOUNT_REQ" value="{rng.integers(1000)}"/>'
        )
        values = "".join(f'<string key="{key}" value="v{rng.integers(3)}"/>' for key in attributes)
        for symbol, time in zip(trace, np.datetime64("2012-01-01T00:00:00") + seconds, strict=True):
            lines.append(
                f'<event><string key="concept:name" value="{symbol}"/>{values}'
                '<string key="lifecycle:transition" value="COMPLETE"/>'
                f'<date key="time:timestamp" value="{time}Z"/></event>'
            )
            values = ""
        lines.append("</trace>")
    return [*lines, "</log>"]


def logs(data: Path) -> None:
    folder = data / "logs"
    for name, attributes in EVENT_ATTRIBUTES.items():
        save(folder / f"{name}.xes.gz", xes(1000, attributes.split()))
    traces = [[PROCESS.symbols.index(x) for x in trace] for trace in PROCESS.sample(1200, seed=0)]
    save(folder / "finch.txt", [f"S{''.join(map(str, trace))}E" for trace in traces])
    for name in "hdfs_train", "hdfs_test_normal", "adfa_normal.txt.gz", "msnbc.txt.gz":
        save(folder / name, [" ".join(map(str, trace)) for trace in traces])
    for name in "hdfs_test_abnormal", "adfa_attack.txt.gz":
        save(folder / name, [" ".join(map(str, trace[::-1])) for trace in traces[:100]])


def drift(data: Path) -> None:
    for name, changes in CHANGES.items():
        save(data / "drift" / f"{name}.xes.gz", xes(changes[-1] + 500, []))


def raw_logs(data: Path) -> None:
    messages = [f"opened file {n}" if n % 2 else "closed the connection" for n in range(20)]
    starts = {"apache": "[Sun Dec 04 04:47:44 2005] [notice] ", "syslog": "Jun 14 15:16:01 a b: "}
    for name, pattern in RAW_LOG_PATTERNS.items():
        stem = f"{data / 'raw_logs' / name}_2k.log"
        save(Path(f"{stem}.gz"), [starts.get(pattern, "- " * 9) + text for text in messages])
        save(Path(f"{stem}_structured.csv.gz"), ["EventId", *(text[0] for text in messages)])


def mdp(data: Path) -> None:
    folder, names = data / "mdp", ("first_grid", "mqtt", "tcp")
    states = [f'{state} [label="{label}"];' for state, label in enumerate(["start", "goal"])]
    moves = [(0, 0, "go:0.5"), (0, 1, "go:0.5"), (0, 0, "back:1"), (1, 1, "go:1"), (1, 0, "back:1")]
    edges = [f'{source} -> {target} [label="{label}"];' for source, target, label in moves]
    for name in names:
        save(folder / f"{name}.dot", ["digraph g {", *states, *edges, "__start0 -> 0;", "}"])
        save(folder / f"{name}.props", ['Pmax=? [ F<3 ("goal") ]'])
    save(folder / "true_values.csv", ["model,value", *(f"{name},0.75" for name in names)])


def labelled(data: Path) -> None:
    rows = [(int(len(trace) > 3), trace) for trace in TARGET.sample(100, seed=0)]
    lines = [" ".join(map(str, (label, len(trace), *trace))) for label, trace in rows]
    save(data / "stamina" / "1.abbadingo.gz", ["100 5", *lines])
    lines = [f"{label}\t{' '.join(map(str, trace))}" for label, trace in rows]
    save(data / "labelled" / "set.tsv.gz", lines)
    runs = [f'{task},{task % 2},"{list(trace)}"' for task, (_, trace) in enumerate(rows)]
    save(data / "agents" / "intercode_sql.csv.gz", ["task,solved,steps", *runs])
