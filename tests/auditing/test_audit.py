import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

from fastncd import MixtureClassifier, audit, compare
from fastncd.sample import load_sample

TEXTS, LABELS, TEST_TEXTS, TEST_LABELS = load_sample()


def flip(labels, count, seed=0):
    """The labels with `count` of them changed to another class, and the positions of those."""
    generator, classes = np.random.default_rng(seed), sorted(set(labels))
    flipped, rows = list(labels), generator.choice(len(labels), count, replace=False).tolist()
    for row in rows:
        flipped[row] = str(generator.choice([c for c in classes if c != labels[row]]))
    return flipped, set(rows)


def pairs(findings):
    return [(found.file, found.position, found.other_position) for found in findings]


def test_flipped_labels_come_first_with_the_true_label_suggested():
    labels, flipped = flip(LABELS, 10)
    found = audit(TEXTS, labels).mislabelled
    caught = [finding for finding in found[:10] if finding.position in flipped]
    assert len(caught) >= 8
    assert all(finding.suggestion == LABELS[finding.position] for finding in caught)
    assert all((f.label, f.text) == (labels[f.position], TEXTS[f.position]) for f in found)
    scores = [finding.score for finding in found]
    assert scores == sorted(scores, reverse=True)


def test_copies_of_a_wrong_label_do_not_vouch_for_each_other():
    labels, [row] = flip(LABELS, 1, seed=1)
    copies = [TEXTS[row], TEXTS[row].upper(), f"{TEXTS[row]}!"] * 3
    found = audit(TEXTS + copies, labels + [labels[row]] * 9).mislabelled
    assert {finding.position for finding in found} >= {row, *range(240, 249)}


def test_clean_data_gives_next_to_nothing():
    found = audit(TEXTS, LABELS, TEST_TEXTS)
    assert len(found.mislabelled) <= 5
    assert found.duplicates == found.leaks == found.notes == []


def test_banking77_with_a_twentieth_of_its_labels_flipped(corpus):
    texts, labels = corpus("banking77", "train")
    labels, flipped = flip(labels, 500)
    found = audit(texts, labels, corpus("banking77", "test")[0])
    assert sum(finding.position in flipped for finding in found.mislabelled[:500]) >= 455
    assert sum(leak.score == 1 for leak in found.leaks) == 7


def test_edited_copies_follow_the_equal_ones():
    edited = TEXTS[3].replace(TEXTS[3].split()[4], "indeed", 1)
    texts = [*TEXTS, edited, f" {TEXTS[9].upper()}!", TEXTS[9]]
    labels = [*LABELS, LABELS[3], "space" if LABELS[9] != "space" else "money", LABELS[9]]
    queries = [f"{TEXTS[5]} (updated)", *TEST_TEXTS, f" {TEXTS[9]}", TEST_TEXTS[0]]
    found = audit(texts, labels, queries)
    assert pairs(found.duplicates) == [
        ("train", 242, 9),
        ("test", 62, 1),
        ("train", 241, 9),
        ("train", 240, 3),
    ]
    assert [finding.suggestion for finding in found.duplicates] == [None, None, LABELS[9], None]
    assert pairs(found.leaks) == [("test", 61, 9), ("test", 0, 5)]
    assert found.leaks[0].score == 1 > found.leaks[1].score >= 0.8


def test_compare_counts_the_rows_that_score_one():
    texts, labels = [*TEXTS, f"{TEXTS[0]}\n"], [*LABELS, LABELS[0]]
    tested = [*TEST_TEXTS, TEXTS[1].replace(" ", "  ")], [*TEST_LABELS, LABELS[1]]
    found = audit(texts, None, *tested)
    checks = compare(texts, labels, *tested, methods="counts-nb").audit
    assert (checks.train_duplicates, checks.leaked_rows) == (1, [61])
    assert pairs(found) == [("train", 240, 0), ("test", 60, 1)]


def test_a_long_edited_copy_is_found_and_a_shared_opening_is_not():
    opening = " ".join(TEXTS[:20])
    texts = [f"{opening} {' '.join(TEXTS[start : start + 100])}" for start in (20, 120)]
    found = audit([*texts, texts[1].replace(" the ", " a ", 20)], None)
    assert pairs(found) == [("train", 2, 1)]


def test_a_repeated_word_is_no_copy_of_a_short_text():
    assert audit(["MOM. NO.", "Nom nom nom nom nom nom nom"], None).duplicates == []


def test_no_row_is_judged_by_a_model_that_saw_it_or_a_duplicate():
    asked = []

    class Spy(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            self.seen_, self.classes_ = {text.lower() for text in X}, np.unique(y)
            return self

        def predict_proba(self, X):
            asked.extend((text, text.lower() in self.seen_) for text in X)
            return np.full((len(X), len(self.classes_)), 1 / len(self.classes_))

    texts = TEXTS + [text.upper() for text in TEXTS]
    audit(texts, LABELS * 2, method=Spy())
    assert set(asked) == {(text, False) for text in texts}


def test_a_class_with_few_texts_is_named_and_not_accused():
    found = audit([*TEXTS, *TEST_TEXTS[:4] * 2], [*LABELS, *["alone"] * 8])
    assert "alone" not in [finding.label for finding in found.mislabelled]
    assert "8 rows" in found.notes[0]
    assert "'alone'" in found.notes[0]


@pytest.mark.parametrize("method", ["mixture", "ppm", "tfidf-logistic"])
def test_a_small_class_is_not_accused_and_claims_no_rows(corpus, method):
    rows = list(zip(*corpus("agnews", "train"), strict=True))
    business, sports = ([row for row in rows if row[1] == name] for name in ("Business", "Sports"))
    found = audit(*zip(*business[:3000], *sports[:10], strict=True), method=method).mislabelled
    assert sum(finding.label == "Sports" for finding in found) <= 1
    assert len(found) <= 10


def test_a_method_by_name_and_as_an_estimator_give_one_list():
    labels, _ = flip(LABELS, 10)
    assert audit(TEXTS, labels) == audit(TEXTS, labels, method=MixtureClassifier())


def test_with_several_labels_copies_and_leaks_are_found():
    labels = [[label, "news"] for label in LABELS]
    found = audit([*TEXTS, TEXTS[2]], [*labels, []], [TEXTS[4]], [["news"]])
    assert pairs(found) == [("train", 240, 2), ("test", 0, 4)]
    assert (found.duplicates[0].label, found.duplicates[0].suggestion) == ([], sorted(labels[2]))
    assert found.notes == ["the labels were not checked, as the texts have several each"]


def test_a_common_footer_makes_no_duplicates():
    footer = " ".join(TEST_TEXTS[:8])
    train, test = ([f"{text} {footer}" for text in part] for part in (TEXTS, TEST_TEXTS[8:]))
    assert pairs(audit(train, None, [*test, train[3].upper()])) == [("test", 52, 3)]


@pytest.mark.parametrize(
    ("texts", "labels"),
    [
        (["a"], ["x"]),
        (["a", "A", ""], [1, 2, 2]),
        ([b"\xff", b"\xfe", "b", "c"], [True, False] * 2),
    ],
)
def test_tiny_sets(texts, labels):
    found = audit(texts, labels, texts[:1])
    assert pairs(found.leaks) == [("test", 0, 0)]


def test_the_result_does_not_depend_on_the_threads():
    labels, _ = flip(LABELS, 10)
    assert audit(TEXTS, labels, n_jobs=1) == audit(TEXTS, labels, n_jobs=3)


def test_views_are_short_and_texts_stay_text():
    found = audit(["<script>x</script>"] * 1000, None)
    assert (
        repr(found) == "<Audit: 0 likely wrong labels, 999 duplicates, 0 leaks and 0 near-copies>"
    )
    assert found._repr_html_().count("&lt;script&gt;") == 5
    assert pd.DataFrame(found)["position"].tolist() == list(range(1, 1000))


def test_progress_rises_to_its_total(capsys):
    calls = []
    audit(TEXTS, LABELS, TEST_TEXTS, progress=lambda *call: calls.append(call))
    done = [call[0] for call in calls]
    assert done == sorted(done)
    assert {call[1] for call in calls} == {done[-1]}
    audit(TEXTS, None, progress=True)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([], []), {}, "no texts"),
        ((TEXTS, LABELS[1:]), {}, "240 texts but 239 labels"),
        ((TEXTS, LABELS, []), {}, "in the test set, there are no texts"),
        ((TEXTS, LABELS, None, LABELS), {}, "needs `test_texts`"),
        ((TEXTS, LABELS), {"method": "bert"}, "unknown method"),
        (([b""] * 1_000_001, None), {}, "limit of an audit is 1,000,000"),
    ],
)
def test_bad_input_names_its_cause(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        audit(*arguments, **options)
