"""The search and tree commands."""

import gzip
import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from Bio import Phylo
from running import TEST, attempt, many_rows, read_csv, refusal, run, write_csv

from fastncd import ncd
from fastncd.batch.searching import Searcher
from fastncd.sample import load_sample

TEXTS, _, QUERIES, _ = load_sample()
GZIP = "--compressor", "auto"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def python_ncd(x, y):
    cx, cy, cxy = (len(gzip.compress(text.encode())) for text in (x, y, f"{x} {y}"))
    return (cxy - min(cx, cy)) / max(cx, cy)


def plain_search(queries, references, k, others_only=False):
    found = []
    for row, query in enumerate(queries, 1):
        near = sorted(
            (python_ncd(query, text), match, text)
            for match, text in enumerate(references, 1)
            if query and text and not (others_only and match == row)
        )
        found += [(row, rank, m, d, text) for rank, (d, m, text) in enumerate(near[:k], 1)]
    return [list(map(str, row)) for row in found]


def matches(*arguments):
    run("search", *arguments, "-o", "out.csv")
    return [list(row.values()) for row in read_csv("out.csv")]


def table(name, texts):
    return write_csv(name, [["text"], *zip(texts)])


@pytest.mark.parametrize("k", [1, 3, 50])
def test_search_agrees_with_the_gzip_loop(k):
    references, queries = ["", *TEXTS[:20]], [QUERIES[0], "", *QUERIES[1:5], TEXTS[3]]
    found = matches(table("corpus.csv", references), table("in.csv", queries), "-k", k, *GZIP)
    assert found == plain_search(queries, references, k)
    assert list(read_csv("out.csv")[0]) == ["row", "rank", "match_row", "distance", "match_text"]


@pytest.mark.parametrize("k", [1, 3, 50])
def test_without_queries_a_row_matches_the_others_and_its_copies(k):
    texts = ["", *TEXTS[:12], "", *[TEXTS[0]] * 5]
    assert matches(table("corpus.csv", texts), "-k", k, *GZIP) == plain_search(
        texts, texts, k, True
    )


def test_folders_and_fasta_are_searched_by_name():
    Path("files/sub").mkdir(parents=True)
    for name, text in {"a.txt": TEXTS[0], "b.txt": TEXTS[1], "sub/c.txt": TEXTS[0] + "!"}.items():
        Path("files", name).write_text(text, "utf-8")
    found = [row[-2:] for row in matches("files", "-k", 1)]
    assert (found[0], found[2]) == (["sub/c.txt", "a.txt"], ["a.txt", "sub/c.txt"])
    Path("in.fasta").write_text(">one x\nACGTTGCAGGTC\nATTACA\n>=two\nGGGGGGGGCCCC\n")
    found = matches("in.fasta", table("in.csv", ["GGGGGGGGCCCA"]), "-k", 2, "--keep", "text")
    assert [row[-2:] for row in found] == [["'=two", "GGGGGGGGCCCA"], ["one x", "GGGGGGGGCCCA"]]


def test_a_folder_with_binary_files_is_searched_as_raw_bytes():
    binary = bytes(range(256)) * 2
    files = {"a.bin": binary, "b.txt": TEXTS[0].encode(), "c.bin": binary[9:], "d.txt": b""}
    Path("files").mkdir()
    for name, data in files.items():
        Path("files", name).write_bytes(data)
    first, _, last = matches("files", "-k", 1)
    assert first == [
        "1",
        "1",
        "3",
        str(ncd(binary, binary[9:], compressor="lz77")),
        "c.bin",
        "a.bin",
    ]
    assert last[-2:] == ["a.bin", "c.bin"]
    assert matches("files", table("in.csv", TEXTS[:1]), "-k", 1)[0][-1] == "b.txt"


@pytest.mark.parametrize(("flags", "compressor"), [((), "lz77"), (("--level", 9), "auto")])
def test_search_and_tree_default_to_lz77(flags, compressor):
    x, y = TEXTS[:2]
    both = [ncd(x, y, compressor=compressor), ncd(y, x, compressor=compressor)]
    assert [float(row[3]) for row in matches(table("in.csv", [x, y]), *flags)] == both
    assert tree_of("in.csv", *flags).total_branch_length() == pytest.approx(min(both), 1e-4)


def test_distances_and_search_read_a_folder_alike():
    Path("genes").mkdir()
    Path("genes/a.fa").write_text(">first\nACGTTGCAGGTC\nATTACA\n")
    Path("genes/b.fa").write_text(">second one\nACGTTGCAGG\nTCATTAGA\n")
    run("distances", "genes", "-o", "matrix.npy")
    expected = ncd("ACGTTGCAGGTCATTACA", "ACGTTGCAGGTCATTAGA")
    assert np.load("matrix.npy")[0, 1] == float(matches("genes", *GZIP)[0][3]) == expected


def test_newick_is_printed_as_utf_8_in_any_locale():
    command = [sys.executable, "-m", "fastncd", "tree", table("in.csv", ["café", "東京"])]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert leaves(Phylo.read(io.StringIO(printed.decode()), "newick")) == {"1: café", "2: 東京"}


def test_a_folders_tree_does_not_depend_on_how_its_files_were_saved():
    for folder in "plain", "saved":
        Path(folder).mkdir()
    for number, encoding in enumerate(["utf-8", "utf-16", "utf-8-sig"]):
        Path("plain", f"{number}.txt").write_text(TEXTS[number], "utf-8")
        Path("saved", f"{number}.txt").write_text(TEXTS[number], encoding)
    Path("plain/gene.fa.gz").write_bytes(gzip.compress(b">x\nACGTTGCAGGTCATTACA\n"))
    Path("saved/gene.fa.gz").write_bytes(gzip.compress(b">y\nACGTTGCA\nGGTCATTACA\n"))
    Path("saved/empty.txt").touch()
    result = run("tree", "saved")
    assert result.out == run("tree", "plain").out
    assert "empty.txt has no text" in result.err


@pytest.mark.parametrize(("flags", "resumes"), [((), True), (("-k", 2), False)])
def test_a_stopped_search_is_carried_on(monkeypatch, flags, resumes):
    monkeypatch.setattr("fastncd.batch.checkpoint._SAVE_EVERY", 0)
    many_rows("in.csv", 100)
    search, calls = Searcher.__call__, []

    def stop_at_the_third(self, texts):
        calls.append(texts)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return search(self, texts)

    monkeypatch.setattr(Searcher, "__call__", stop_at_the_third)
    assert attempt("search", "in.csv", "-o", "out.csv").status == 130
    assert ("Resuming" in run("search", "in.csv", "-o", "out.csv", *flags).err) == resumes
    assert Path("out.csv").read_bytes().decode() == run("search", "in.csv", *flags).out


def test_search_on_a_cluster_gives_the_same_rows():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, processes=False, **options) as cluster:
        there = run("search", TEST, "--search", "index", "--scheduler", cluster.scheduler_address)
    assert there.out == run("search", TEST, "--search", "index").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("search", TEST, "-k", 0), "-k takes from 1 to 10,000"),
        (("search", TEST, "--candidates", 9), "--search index"),
        (("search", "one.csv"), "only one text"),
        (("search", "none.csv", TEST), "no row with a text"),
        (("search", "one.csv", TEST, "-o", "one.csv"), "refusing to write"),
        (("search", "-", "-"), "one file only"),
        (("tree", "one.csv"), "from 2 to"),
        (("tree", TEST, "-o", "tree.pdf"), ".svg, .png or .nwk"),
        (("tree", TEST, "--linkage", "ward"), "average, complete"),
        (("tree", TEST, "--order", "query-first"), "symmetric"),
        (("tree", TEST, "--name-column", "title"), "--name-column"),
        (("tree", "many.csv", "-o", "tree.svg"), "over 1,000 texts"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(arguments, message):
    table("one.csv", ["a"]), table("none.csv", [""]), many_rows("many.csv", 1200)
    assert message in refusal(*arguments)
    assert len(os.listdir()) == 3


def leaves(clade):
    return {leaf.name for leaf in clade.get_terminals()}


def tree_of(*arguments):
    return Phylo.read(io.StringIO(run("tree", *arguments).out), "newick")


def test_leaves_are_named_by_path_or_column_or_row():
    Path("files").mkdir()
    Path("files/a.bin").write_bytes(bytes(range(256)))
    Path("files/b.txt").write_text("text")
    assert leaves(tree_of("files")) == {"a.bin", "b.txt"}
    write_csv("in.csv", [("id", "label", "text"), (7, "a", "x\ny"), (8, "", ""), (9, "", "z")])
    assert leaves(tree_of("in.csv", "--name-column", "id")) == {"7", "9"}
    assert leaves(tree_of("in.csv")) == {"1 a: x y", "3: z"}


def test_the_extension_chooses_the_format():
    table("in.csv", TEXTS[:4])
    for name, start in {"t.svg": b"<?xml", "t.PNG": b"\x89PNG", "t.nwk": b"("}.items():
        assert "4 leaves" in run("tree", "in.csv", "-o", name).out
        assert Path(name).read_bytes().startswith(start)


def test_related_mammals_form_branches(data_dir):
    tree = tree_of(data_dir / "mammal_genomes" / "41-species.fasta.gz")
    bears, cats = "Ursus Ailuropoda", "Felis Panthera"
    for genera in (
        "Pongo Hylobates Gorilla Cercopithecus Macaca H.sapiens Papio Pan",
        "Balaena Eschrichtius Eubalaena Balaenoptera Platanista",
        f"{bears} {cats} Canis",
        bears,
        cats,
    ):
        group = [leaf for leaf in tree.get_terminals() if leaf.name.split()[1] in genera.split()]
        assert len(group) >= 3
        assert leaves(tree.common_ancestor(group)) == {leaf.name for leaf in group}
