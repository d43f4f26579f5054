"""A tree in Newick format, which phylogenetics programs read."""

from fastncd._base.printable import safe
from fastncd.tree.clustering import Tree


def to_newick(tree: Tree) -> str:
    """The tree on one line. The path between two leaves is as long as the distance of their merge.

    >>> from fastncd.tree.clustering import build_tree
    >>> to_newick(build_tree(["a cat sat", "a hat sat"], ["cat", "Tom's (hat)"]))
    "('cat':0.0689655,'Tom''s (hat)':0.0689655);"
    """
    n_leaves = len(tree.names)
    children = tree.merges[:, :2].astype(int).tolist()
    heights = [0.0] * n_leaves + (tree.merges[:, 2] / 2).tolist()
    parts: list[str] = []
    # The stack holds nodes and finished text. A tree can be deeper than Python's recursion limit.
    stack: list[int | str] = [";", len(heights) - 1]
    while stack:
        node = stack.pop()
        if isinstance(node, str):
            parts.append(node)
        elif node < n_leaves:
            parts.append("'{}'".format(safe(tree.names[node]).replace("'", "''")))
        else:
            left, right = children[node - n_leaves]
            to_left, to_right = (heights[node] - heights[child] for child in (left, right))
            stack += [f":{to_right:.6g})", right, f":{to_left:.6g},", left, "("]
    return "".join(parts)
