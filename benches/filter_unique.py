"""`fastncd filter --unique --similarity` beside MinHash, on planted near-copies.

    python benches/filter_unique.py [--rows 20000] [CORPUS...]

A tenth of the texts get a copy with one kind of edit. Recall is the share of those copies that are
dropped. "Others" counts the corpus's own rows that are dropped, some of which are real copies. The
rival is datasketch's MinHashLSH (``pip install datasketch``) with 128 permutations of lower-cased
character 5-grams or word 3-grams. Both sides are timed from start to exit, on one thread.
"""

import argparse
import json
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

SIMILARITY = 0.8
#: MinHash's shingles, and its threshold of Jaccard similarity.
RIVALS = [("characters", 0.8), ("characters", 0.6), ("words", 0.6)]


def changed_words(text, draw):
    """One word in twenty, and at least one, is replaced."""
    words = text.split()
    for at in draw.sample(range(len(words)), max(len(words) // 20, 1)):
        words[at] = "".join(draw.choices("abcdefghijklmnopqrstuvwxyz", k=5))
    return " ".join(words)


def typos(text, draw):
    """One character in a hundred, and at least one, is left out."""
    lost = set(draw.sample(range(len(text)), max(len(text) // 100, 1)))
    return "".join(character for at, character in enumerate(text) if at not in lost)


EDITS = {
    "case": lambda text, _: text.upper() + "!",
    "number": lambda text, draw: f"{text} #{draw.randrange(10**8)}",
    "typos": typos,
    "words": changed_words,
    "cut": lambda text, _: text[: len(text) * 9 // 10],
}


def minhash_script(source, output, unit, threshold):
    from datasketch import MinHash, MinHashLSH

    def shingles(line):
        words = json.loads(line)["text"].lower().split()
        if unit == "words":
            return {" ".join(words[n : n + 3]).encode() for n in range(max(len(words) - 2, 1))}
        text = " ".join(words)
        return {text[n : n + 5].encode() for n in range(max(len(text) - 4, 1))}

    index, lines = MinHashLSH(float(threshold)), Path(source).read_text().splitlines()
    with open(output, "w") as kept:
        for row, sketch in enumerate(MinHash.generator(map(shingles, lines))):
            if not index.query(sketch):
                index.insert(row, sketch)
                print(lines[row], file=kept)


def race(name, count, folder):
    from inputs import load_dataset
    from stream_memory import measure

    draw, texts = random.Random(0), list(dict.fromkeys(load_dataset(name).train_texts))[:count]
    rows = [{"edit": "others", "text": text} for text in texts]
    for number, text in enumerate(draw.sample(texts, len(texts) // 10)):
        edit = list(EDITS)[number % len(EDITS)]
        rows.append({"edit": edit, "text": EDITS[edit](text, draw)})
    source, output = folder / "rows.jsonl", folder / "kept.jsonl"
    source.write_text("".join(json.dumps(row) + "\n" for row in rows))
    ours = "-m", "fastncd", "filter", source, "-o", output, "--unique", "--similarity", SIMILARITY
    lines = {f"filter {SIMILARITY}": ours}
    lines |= {f"{u} {t}": (__file__, "script", source, output, u, t) for u, t in RIVALS}
    print(
        f"\n{name:16}" + "".join(f"{c:>8}" for c in [*EDITS, "recall", "others", "seconds", "MB"])
    )
    planted = Counter(row["edit"] for row in rows)
    for contender, line in lines.items():
        wall, _, peak = measure(*line)
        gone = planted - Counter(json.loads(row)["edit"] for row in output.read_text().splitlines())
        recalls = [gone[edit] / planted[edit] for edit in EDITS]
        shares = "".join(f"{share:8.2f}" for share in [*recalls, sum(recalls) / len(recalls)])
        print(f"{contender:16}{shares}{gone['others']:8}{wall:8.1f}{peak:8.0f}", flush=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("corpora", nargs="*", default=["reddit_titles", "agnews", "reddit_posts"])
    parser.add_argument("--rows", type=int, default=20_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.corpora:
            race(name, options.rows, Path(folder))


if __name__ == "__main__":
    if sys.argv[1:2] == ["script"]:
        minhash_script(*sys.argv[2:])
    else:
        main()
