"""Core-hours for 10 million queries against 1 million references, from measured CPU time.

    FASTNCD_DATA=... python benches/core_hours.py

The queries are agnews test texts. The references are synthetic: each is the first half of one
training text and the second half of another.
"""

import time

import numpy as np
from inputs import load_dataset

from fastncd import NCDClassifier

REFERENCES, QUERIES = 1_000_000, 10_000_000

if __name__ == "__main__":
    data = load_dataset("agnews")
    real = data.train_texts
    pairs = np.random.default_rng(0).integers(len(real), size=(REFERENCES, 2)).tolist()
    texts = [real[a][: len(real[a]) // 2] + real[b][len(real[b]) // 2 :] for a, b in pairs]
    labels = [data.train_labels[a] for a, _ in pairs]
    print(f"{'compressor':12}{'search':8}{'fit, s':>8}{'ms a query':>12}{'core-hours':>12}")
    for compressor in ("auto", "lz77"):
        for search, count in (("exact", 8), ("index", 1000)):
            start = time.process_time()
            model = NCDClassifier(10, compressor=compressor, search=search, n_jobs=1)
            model.fit(texts, labels).predict(data.test_texts[-1:])
            fitted = time.process_time()
            model.predict(data.test_texts[:count])
            each = (time.process_time() - fitted) / count
            print(
                f"{compressor:12}{search:8}{fitted - start:8.1f}{each * 1e3:12.2f}"
                f"{each * QUERIES / 3600:12,.1f}",
                flush=True,
            )
            del model
