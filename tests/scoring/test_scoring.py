import numpy as np
import pytest
from scipy.sparse import csr_matrix
from scipy.stats import binom, binomtest
from sklearn.metrics import f1_score, precision_recall_fscore_support

from fastncd.scoring.folds import assign_folds
from fastncd.scoring.scores import class_scores, paired_test, score


def matrix(codes, n_classes=2):
    return csr_matrix(np.eye(n_classes, dtype=int)[codes])


@pytest.mark.parametrize("seed", range(10))
def test_scores_match_scikit_learn_and_scipy(seed):
    truth, predicted = np.random.default_rng(seed).integers(0, 12, (2, 20))
    matrices = matrix(truth, 13), matrix(predicted, 13)
    expected = precision_recall_fscore_support(truth, predicted, labels=range(13), zero_division=0)
    np.testing.assert_allclose(class_scores(*matrices), expected[:3])
    found = score(*matrices, np.arange(20))
    assert found.accuracy == found.micro_f1 == np.mean(truth == predicted)
    assert found.macro_f1 == pytest.approx(f1_score(truth, predicted, average="macro"))
    interval = binomtest(np.sum(truth == predicted), 20).proportion_ci(method="wilson")
    assert found.interval == pytest.approx(tuple(interval))


def test_duplicates_count_once_in_a_paired_test_whatever_their_order():
    first, second = np.array([[1, 1, 1, 0], [0, 0, 0, 1]])
    examples = np.array([0, 0, 0, 1])
    for step in 1, -1:
        matrices = map(matrix, ([1] * 4, first[::step], second[::step]))
        test = paired_test(*matrices, examples[::step])
        assert (test.wins, test.losses) == (1, 1)


def tagged(rng, rows, *taggers):
    """Labels, and the predictions of (recall, false alarms) taggers. Some rows are hard for all."""
    truth, ease = rng.random((rows, 10)) < 0.2, rng.choice([0.6, 1], (rows, 1))
    guesses = (rng.random(truth.shape) < np.where(truth, r * ease, f) for r, f in taggers)
    return [csr_matrix(table.astype(int)) for table in (truth, *guesses)]


def test_with_several_labels_the_interval_and_the_paired_test_keep_their_levels():
    # A bold and a cautious tagger, both with a micro F1 of 2 * 0.144 / (0.2 + 0.28) = 0.6.
    taggers = (0.9, 0.17), (0.6, 0.03)
    rng, rows, missed, rejected = np.random.default_rng(0), np.arange(150), 0, 0
    for _ in range(300):
        truth, bold, cautious = tagged(rng, len(rows), *taggers)
        low, high = score(truth, bold, rows).interval
        missed += not low <= 0.6 <= high
        rejected += paired_test(truth, bold, cautious, rows).p_value < 0.05
    assert max(missed, rejected) <= binom.ppf(0.99, 300, 0.05)
    assert paired_test(*tagged(rng, len(rows), (0.9, 0.03), (0.6, 0.03)), rows).shows_a_lead()


@pytest.mark.parametrize("seed", range(20))
def test_folds_are_stratified_and_keep_groups_together(seed):
    generator = np.random.default_rng(seed)
    codes = generator.integers(0, generator.integers(1, 12), generator.integers(2, 60))
    folds = assign_folds(codes, np.arange(len(codes)), 5, seed)
    for part in folds, *(folds[codes == code] for code in set(codes)):
        assert np.ptp(np.bincount(part, minlength=5)) <= 1
    groups = generator.integers(0, 8, len(codes))
    folds = assign_folds(codes, groups, 5, seed)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(min(5, len(set(groups)))))
