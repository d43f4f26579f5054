import gzip
import struct

import numpy as np
import pytest

from fastncd.baselines.vector_file import read_vectors

ENTRIES = [("the", (0.5, -1.0)), ("café", (2.0, 0.25)), ("the", (9.0, 9.0)), ("7", (0.0, 8.0))]
GLOVE = "".join(f"{word} {x} {y}\n" for word, (x, y) in ENTRIES).encode()
PACKED = [word.encode() + b" " + struct.pack("<2f", *vector) for word, vector in ENTRIES]
FILES = {
    "glove.txt": GLOVE,
    "windows.txt": b"\xef\xbb\xbf" + GLOVE.replace(b"\n", b"\r\n") + b"\r\n",
    "fasttext.vec": b"4 2\n" + GLOVE.replace(b"\n", b" \n"),
    "glove.txt.gz": gzip.compress(GLOVE),
    "word2vec.bin": b"4 2\n" + b"\n".join(PACKED) + b"\n",
    "no-line-ends.bin.gz": gzip.compress(b"4 2\n" + b"".join(PACKED)),
}
BAD = {
    "empty.txt": b"",
    "prose.txt": b"not a vector\n",
    "ragged.txt": GLOVE + b"short 1\n",
    "table.csv": b"label,text\n",
    "cut.vec": b"9 2\na 1 2\n",
    "nan.txt": b"a nan 1\n",
    "huge.txt": b"a 1e99 1\n",
    "cut.bin": FILES["word2vec.bin"][:-5],
    "cut.txt.gz": FILES["glove.txt.gz"][:-9],
    "wide.bin": b"1 99999999999\na ",
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_vectors(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    rows, vectors = read_vectors(tmp_path / name)
    assert rows == {"the": 0, "café": 1, "7": 2}
    assert vectors.tolist() == [[0.5, -1.0], [2.0, 0.25], [0.0, 8.0]]


@pytest.mark.parametrize("name", BAD)
def test_anything_else_is_refused(tmp_path, name):
    (tmp_path / name).write_bytes(BAD[name])
    with pytest.raises(ValueError, match="not a GloVe or word2vec file"):
        read_vectors(tmp_path / name)


def test_binary_entries_span_blocks(tmp_path):
    expected = np.random.default_rng(0).normal(size=(3000, 300)).astype("<f4")
    entries = (b"w%d %b\n" % (row, vector.tobytes()) for row, vector in enumerate(expected))
    (tmp_path / "v.bin").write_bytes(b"3000 300\n" + b"".join(entries))
    rows, vectors = read_vectors(tmp_path / "v.bin")
    assert rows == {f"w{row}": row for row in range(3000)}
    assert np.array_equal(vectors, expected)
