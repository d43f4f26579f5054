import io
import warnings
from xml.etree import ElementTree

import numpy as np
import pytest
from Bio import Phylo
from matplotlib.image import imread
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from fastncd import cdist
from fastncd.sample import load_sample
from fastncd.tree.clustering import LINKAGES, MAX_LEAVES, Tree, build_tree
from fastncd.tree.newick import to_newick
from fastncd.tree.picture import draw_tree

TEXTS = load_sample()[0][:25]
NAMES = [f"text {number}" for number in range(len(TEXTS))]
AWKWARD = ["a'b (c):1,[d];", "<script>&amp;", r"$\frac{x$", "日本語_x", "two\nlines\x1b", "\uffff"]


def parsed(tree):
    return Phylo.read(io.StringIO(to_newick(tree)), "newick")


def texts_in(svg):
    return [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]


@pytest.mark.parametrize("linkage", LINKAGES)
def test_newick_paths_are_scipys_cophenetic_distances(linkage):
    matrix = cdist(TEXTS, order="symmetric", compressor="lz77")
    expected = hierarchy.cophenet(hierarchy.linkage(squareform(matrix, checks=False), linkage))
    tree = parsed(build_tree(TEXTS, NAMES, linkage=linkage, compressor="lz77"))
    found = [tree.distance(a, b) for i, a in enumerate(NAMES) for b in NAMES[i + 1 :]]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_order_of_the_rows_does_not_matter():
    texts = [f"line {number % 10}" for number in range(len(NAMES))]
    assert to_newick(build_tree(texts, NAMES)) == to_newick(build_tree(texts[::-1], NAMES[::-1]))


def test_names_stay_text():
    tree = build_tree(TEXTS[: len(AWKWARD)], AWKWARD)
    shown = {*AWKWARD[:4], r"two\nlines\x1b"}
    assert {leaf.name for leaf in parsed(tree).get_terminals()} == shown | {"\uffff"}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert shown < set(texts_in(draw_tree(tree, "svg")))
    with pytest.warns(UserWarning, match="an SVG file would show them") as caught:
        draw_tree(tree, "png")
    assert len(caught) == 1


def test_names_do_not_overlap_at_200_leaves():
    names = [f"leaf {number}" for number in range(200)]
    svg = draw_tree(build_tree([text[:80] for text in load_sample()[0][:200]], names), "svg")
    leaves = [n for n in ElementTree.fromstring(svg).findall(".//{*}text") if n.text in names]
    assert len(leaves) == 200
    assert all("9px" in leaf.get("style") for leaf in leaves)
    assert np.diff(sorted(float(leaf.get("y")) for leaf in leaves)).min() > 11


def test_two_equal_texts_can_be_drawn():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        picture = imread(io.BytesIO(draw_tree(build_tree(["a", "a"], ["x", "y"]), "png")))
    assert picture.std() > 0


def test_a_tree_may_be_deeper_than_the_recursion_limit():
    size = 3000
    merges = np.array([[size + i - 1 if i else 0, i + 1, i, i + 2] for i in range(size - 1)], float)
    newick = to_newick(Tree([str(leaf) for leaf in range(size)], merges, np.empty(0)))
    assert newick.startswith("(" * (size - 1) + "'0':0,'1':0):0.5,'2':0.5)")


@pytest.mark.parametrize("size", [1, MAX_LEAVES + 1])
def test_too_few_or_too_many_texts_are_refused(size):
    with pytest.raises(ValueError, match="from 2 to 10,000 texts"):
        build_tree(["a"] * size, ["a"] * size)
