"""The adapter beside the real npc-gzip package: `predict` on the whole training set."""

import numpy as np
import pytest

from fastncd.compat.npc_gzip.compressors.gzip_compressor import GZipCompressor
from fastncd.compat.npc_gzip.knn_classifier import KnnClassifier

TOP_K = 5


@pytest.mark.parametrize("name", ["sample", "r8", "agnews"])
def test_predict(race, dataset, name):
    reason = "pip install --no-deps npc-gzip==0.1.1"
    classifier = pytest.importorskip("npc_gzip.knn_classifier", reason=reason)
    compressor = pytest.importorskip("npc_gzip.compressors.gzip_compressor", reason=reason)
    data = dataset(name)
    labels = np.unique(data.train_labels, return_inverse=True)[1].tolist()
    real = classifier.KnnClassifier(compressor.GZipCompressor(), data.train_texts, labels)
    ours = KnnClassifier(GZipCompressor(), data.train_texts, labels)
    # Both get the same queries, since their lengths set the cost.
    queries = data.test_texts[: max(10, 200_000 // len(labels))]
    race(
        f"adapter predict, {name}",
        {
            "npc-gzip": lambda: real.predict(queries, TOP_K),
            "fastncd": lambda: ours.predict(queries, TOP_K),
        },
        items=len(queries),
    )
