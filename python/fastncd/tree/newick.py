"""A tree in Newick format, which phylogenetics programs read."""

from fastncd._base.printable import safe
from fastncd.tree.clustering import Tree


def to_newick(tree: Tree) -> str:
    """The tree on one line. The path between two leaves is as long as the distance of their merge.

    >>> from fastncd.tree.clustering import build_tree
    >>> to_newick(build_tree(["a cat sat", "a hat sat"], ["cat", "Tom's (hat)"]))
    "('cat':0.0689655,'Tom''s (hat)':0.0689655);"
    """
    heights, nodes = [0.0] * len(tree.names), {}
    for leaf, name in enumerate(tree.names):
        nodes[leaf] = "'{}'".format(safe(name).replace("'", "''"))
    for *children, distance, _ in tree.merges.tolist():
        parts = (f"{nodes.pop(n)}:{distance / 2 - heights[n]:.6g}" for n in map(int, children))
        nodes[len(heights)] = f"({','.join(parts)})"
        heights.append(distance / 2)
    return f"{nodes.popitem()[1]};"
