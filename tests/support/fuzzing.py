"""Mutates valid files and reads them. Anything but a result or a `ValueError` is a finding.

The tests run a few rounds. For more, under a memory cap:
`python -m tests.support.fuzzing SECONDS [KIND…]`.
"""

import gzip
import io
import json
import random
import re
import sys
import tempfile
import time
import warnings
import zipfile
from pathlib import Path

import pdfalearn
import polars as pl
from pdfalearn import Sample, learn, load, read

from tests.support.automata import REBER
from tests.support.machines import VENDING, random_runs

PIECES = [
    *(bytes([byte]) for byte in b"\0\n\r\t \"',;:/.-+<>&=[]{}e09\x80\xff"),
    *b"\xef\xbb\xbf \xff\xfe \xc2\xa0 \xd9\xa3 \xf0\x9f\x98\x80 nan null".split(),
    *b"<!-- <![CDATA[ &#0;".split(),
    *b"<trace> </event> <event/> Z +99:99 PM Feb 0000 9999 .123456789 %".split(),
]
NUMBERS = [0, 1, 2, -1, 60, 0.5, 1e-320, 1e308, -1e308, 2**31, 2**32 - 1, 2**63, 2**64 - 1, 10**30]
EVENT = (
    '<event><string key="concept:name" value="é&amp;"/><float key="x" value="1.5"/>'
    '<date key="time:timestamp" value="2024-10-27T02:30:00.250+01:00"/></event>\n'
)
TEXTS = {
    "lines": "open é close\n\n1 22 a_long_symbol\n",
    "chars": "abé\n\nba\n",
    "pautomac": "3 4\n2 0 3\n0\n3 1 1 2\n",
    "abbadingo": "3 2:1\n1 2 a:1.5 b:2\n0 0\n1 3 a b:-1e3 a:7\n",
    "csv": 'Title\nid;symb;time;x\n1;"a;b";13/01/2024 10:00;1,5\n1;é;2024-01-14 00:00:00.5;\n'
    "2;a;27 Oct 2024 3:30 AM;2\n",
    "xes": f'<?xml version="1.0"?><log><trace><int key="x" value="3"/>{EVENT * 2}</trace></log>',
    "jsonl": '{"id": 1, "symb": "é", "time": "2024-01-14 10:00:00", "x": 1.5, "o": {"p": [1]}}\n'
    '{"id": "1", "symb": "\\u00e9b", "time": "2024-01-13 24:00:00", "x": null}\n',
    "nested": '{"id": 1, "e": [{"symb": "a", "time": 1, "x": 2}, {"symb": "b", "time": 2}]}\n'
    '{"id": 2, "e": []}\n',
    "json": '[{"id": 1, "m": {"p": {"e": [[{"symb": "a\\ud83d\\ude00", "x": NaN}], '
    '{"symb": "b"}]}},\n'
    ' "tags": [{"key": "k", "value": {"intValue": "2"}}]},\n{"id": 2, "m": {"q": {"e": ["c"]}}}]',
    "strace": '7 10:00:00.1 read(3, <unfinished ...>\n8 10:00:00.2 open("a") = -1 ENOENT (x)\n'
    "7 10:00:00.3 <... read resumed>) = 0\n7 10:00:01.0 +++ exited with 0 +++\n",
    "apache": '::1 - - [10/Oct/2000:13:55:36 -0700] "GET /a\\"b HTTP/1.1" 200 5 "-" "x"\n',
    "fields": "#separator \\x09\n#fields\tid\tsymb\ta\tb\n1\tx\t2024-01-14\t-\n#close\n",
    "rows": "id,a,b,n\n1,\"['x', 'y\\n']\",p > q,2\n2,[],NA,0\n3,[z],q,1\n",
    "log": "Dec 31 23:59:59 box door[1]: badge 7 at 10.0.0.1\nJan  1 00:00:01 box door[1]: shut\n"
    "Jan  1 00:00:02 box last message repeated 2 times\n",
    "fasta": ">r1 one\nACGT\nAC\n;note\n>r2\nTT\n",
}
# The format of each kind that is not named after its own.
FORMATS = {
    "nested": "jsonl",
    "rows": "csv",
    "zip": "csv",
    "fields": "csv",
    "strace": "log",
    "apache": "log",
}
TABLE_OPTIONS = [
    {},
    {"durations": True, "skip_incomplete": True},
    {"mark": "x", "attributes": "x", "skip_incomplete": True},
    {"mark": "time", "symbol": ["symb", "x"], "skip_incomplete": True},
    {"mark": "x", "mark_kind": "category", "timezone": "CET", "order": "file"},
    {"time": "x", "time_unit": "d", "durations": True, "skip_incomplete": True},
    {"case": "x", "collapse": True, "skip_incomplete": True},
    {"case": ["id", "x"], "time": ["time", "x"], "ties": "sorted", "skip_incomplete": True},
    {"case": False, "gap": 60, "window": 2, "start": "time", "time": "time"},
    {"case_pattern": "[0-9]", "window": 3600.0, "templates": True},
    {"time_format": "%Y-%m-%d %H:%M:%S%f", "skip_incomplete": True},
]
OPTIONS = {
    **dict.fromkeys(("csv", "xes", "parquet", "jsonl", "xlsx", "zip"), TABLE_OPTIONS),
    "nested": [{}, {"sequence": "e", "durations": True}, {"sequence": "e", "mark": "x"}],
    "json": [
        {},
        {"records": "m.p.e", "case": "id", "skip_incomplete": True, "mark": "tags.k"},
        {"records": "m.*", "sequence": "value.e", "symbol": "symb", "skip_incomplete": True},
        {"sequence": "m.q.e", "per_file": True, "attributes": "id"},
        {"records": "tags", "case": False, "symbol": "k", "comment": "["},
    ],
    "strace": [{"pattern": "strace", "durations": True, "skip_incomplete": True}],
    "apache": [{"pattern": "apache", "symbol": ["method", "agent"], "durations": True}],
    "fields": [{}, {"milestones": "a:b", "durations": True}],
    "rows": [
        {"sequence": "b", "endings": ["n", "id"], "case": False},
        {"sequence": "a", "count": "n"},
        {"sequence": "a:b", "attributes": "n", "window": 1},
        {"sequence": "b", "split": ">", "collapse": True},
        {"sequence": "2:", "header": False, "case": "1"},
    ],
    "log": [
        {"pattern": "syslog", "templates": True, "durations": True},
        {"pattern": "syslog", "case": False, "gap": "1s", "skip_incomplete": True},
    ],
}


def mutate(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 4])):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice([0, 1, 1, 3, 20])
        numbers = [match.span() for match in re.finditer(rb"\d+", content)] or [(start, end)]
        match rng.randrange(5):
            case 0:
                content[start:end] = b""
            case 1:
                content[start:end] = rng.choice(PIECES)
            case 2:
                content[start:start] = content[rng.randrange(len(content) + 1) :][:30]
            case 3:
                content[slice(*rng.choice(numbers))] = str(rng.choice(NUMBERS)).encode()
            case 4:
                content[start : start + 1] = rng.randbytes(1)
    return bytes(content)


def mutate_json(content, rng):
    """Changes values and keeps the syntax, so that the checks behind the parser are reached."""
    root = json.loads(content)
    for _ in range(rng.choice([1, 1, 2])):
        parent, key = root, rng.choice(["model"] * 9 + list(root))
        while isinstance(parent.get(key) if parent is root else parent[key], dict | list):
            child = parent[key]
            if not child or rng.random() < 0.1:
                break
            parent, key = (
                child,
                rng.choice(list(child) if isinstance(child, dict) else range(len(child))),
            )
        value = parent[key]
        others = (
            [value[:-1], value + value[-1:], value[::-1]] if isinstance(value, list) else NUMBERS
        )
        parent[key] = rng.choice([*others, *others, None, "", [], {}, True])
    return json.dumps(root).encode()


def play(monitor, words, start):
    """Cases that start a second apart, with ticks between them. The last ones stay open."""
    alarms = []
    for case, word in enumerate(words, start):
        for symbol in word:
            alarms += monitor.push(case, symbol, time=case)
        alarms += monitor.tick(case)
    return alarms


def use_model(model):
    """A file that loads must then be safe to use."""
    words = [[], [0, 1, 4, 3], [0, 0, 9]]
    if isinstance(model, pdfalearn.Monitor):
        for alarm in play(model, words * 40, 1000) + model.tick(1e9):
            str(alarm)
        model = model.detector
    if isinstance(model, pdfalearn.MDP):
        model.log_probability(model.sample(3, 5, seed=0), smoothing=True)
        str(model.strategy(model.outputs[:1]))
        pdfalearn.to_graphviz(model)
        return
    if hasattr(model, "pvalues"):
        model.pvalues(words)
        model.explain(words[2])
        model = model.model
    model.log_probability(words)
    model.log_probability(model.sample(3, seed=0))
    model.next_events([])
    pdfalearn.to_graphviz(model)


def model_files(folder):
    words = list(REBER.sample(300, seed=1))
    real = Sample(words, marks=[[1.0 + (i * j) % 7 for j in word] for i, word in enumerate(words)])
    text = Sample(words, marks=[["xy"[j % 2] for j in word] for word in words])
    models = [REBER, learn(words), learn(real), learn(text)]
    models += [pdfalearn.Detector.fit(s, false_alarm_rate=0.1, seed=1) for s in (words, real)]
    models.append(pdfalearn.Monitor(models[-1], idle=5))
    play(models[-1], words[:40], 0)
    logged = Sample.from_frame(pl.DataFrame({"id": [1], "symb": ["a 1"]}), templates=True)
    for model in [*models, learn(logged), pdfalearn.learn_mdp(random_runs(VENDING, 100))]:
        model.save(folder / "model")
        yield (folder / "model").read_bytes()
    for format in "openfst", "sdfa", "pautomac":
        yield pdfalearn.export(models[1], folder / "model", format)[0].read_bytes()
    yield (
        Path(__file__).parents[1] / "exchange" / "flexfringe" / "reber.ff.final.json"
    ).read_bytes()


def parquet_file(folder):
    columns = {"id": [1, 1], "symb": ["a", "b"], "time": [2, 3], "x": [0.5, None]}
    pl.DataFrame(columns).write_parquet(folder / "table", compression="uncompressed")
    return (folder / "table").read_bytes()


def workbook_file(folder):
    columns = {"id": [1, 1], "symb": ["a", "b"], "time": [2, 3], "x": [0.5, None]}
    pl.DataFrame(columns).write_excel(folder / "table.xlsx")
    return (folder / "table.xlsx").read_bytes()


def archive(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def mutate_member(content, rng):
    """Changes a file inside an archive, whose checksums would stop any other change early."""
    with zipfile.ZipFile(io.BytesIO(content)) as packed:
        members = {name: packed.read(name) for name in packed.namelist()}
    name = rng.choice(
        [name for name in members if re.search("sheet1.xml$|Strings|book.xml$", name)]
    )
    return archive(members | {name: mutate(members[name], rng)})


BINARY = {
    "parquet": parquet_file,
    "xlsx": workbook_file,
    "zip": lambda _: archive({"log.csv": TEXTS["csv"]}),
}
KINDS = [*TEXTS, *BINARY, "model"]


def trials(kind, folder, seed):
    """Yields, for ever, whether a mutant was accepted. That of a finding is left in `folder`."""
    rng, path = random.Random(seed), folder / "mutant"
    if kind == "model":
        originals = list(model_files(folder))
    else:
        originals = [BINARY[kind](folder) if kind in BINARY else TEXTS[kind].encode()]
    while True:
        original = rng.choice(originals)
        is_saved = kind == "model" and b'"pdfalearn"' in original
        change = mutate_json if is_saved and rng.random() < 0.8 else mutate
        change = mutate_member if kind == "xlsx" and rng.random() < 0.8 else change
        content = change(original, rng)
        if kind in TEXTS and rng.random() < 0.05:
            content = mutate(gzip.compress(content, mtime=0), rng)
        path.write_bytes(content)
        options = rng.choice(OPTIONS.get(kind, [{}, {"collapse": True}, {"window": 2}]))
        format = FORMATS.get(kind, kind)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", UserWarning)
                if kind == "model":
                    use_model(load(path))
                else:
                    sample = read(path, format=rng.choice([format, format, None]), **options)
                    list(sample), str(sample.summary())
        except ValueError as error:
            # The readers' own messages start with the file. Any other has leaked from a library.
            if kind != "model" and not str(error).startswith(str(path)):
                raise
            yield False
        else:
            yield True


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
    warnings.simplefilter("error")
    for kind in sys.argv[2:] or KINDS:
        folder, seed = Path(tempfile.mkdtemp()), random.randrange(2**32)
        print(f"{kind}: seed {seed}, in {folder}", flush=True)
        outcomes, deadline = [], time.monotonic() + float(sys.argv[1])
        for outcome in trials(kind, folder, seed):
            outcomes.append(outcome)
            if time.monotonic() > deadline:
                break
        print(f"{kind}: {len(outcomes)} mutants, {sum(outcomes)} accepted")
