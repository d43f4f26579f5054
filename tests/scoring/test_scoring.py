import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import f1_score, precision_recall_fscore_support

from fastncd.scoring.folds import assign_folds
from fastncd.scoring.scores import class_scores, paired_test, score


@pytest.mark.parametrize("seed", range(10))
def test_scores_match_scikit_learn_and_scipy(seed):
    truth, predicted = np.random.default_rng(seed).integers(0, 12, (2, 20))
    expected = precision_recall_fscore_support(truth, predicted, labels=range(13), zero_division=0)
    np.testing.assert_allclose(class_scores(truth, predicted, 13), expected[:3])
    found = score(truth, predicted, np.arange(20))
    assert found.macro_f1 == pytest.approx(f1_score(truth, predicted, average="macro"))
    interval = binomtest(np.sum(truth == predicted), 20).proportion_ci(method="wilson")
    assert found.interval == pytest.approx(tuple(interval))


def test_duplicates_count_once_in_a_paired_test_whatever_their_order():
    first, second = np.array([[1, 1, 1, 0], [1, 0, 0, 1]], bool)
    examples = np.array([0, 0, 0, 1])
    for step in 1, -1:
        test = paired_test(first[::step], second[::step], examples[::step])
        assert (test.wins, test.losses) == (1, 1)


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
