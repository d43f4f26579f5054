import gzip
import json
from collections import Counter

import numpy as np
import pytest
import sklearn
from scipy.stats import binom, binomtest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import confusion_matrix, f1_score
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.preprocessing import MultiLabelBinarizer

from fastncd import NCDClassifier, compare
from fastncd.baselines import make_baseline, tuning_grid
from fastncd.comparison import DEFAULT_METHODS, trials
from fastncd.neighbors.voting import TIE_BREAKS, WEIGHTS
from fastncd.sample import load_sample
from fastncd.scoring.duplicates import copy_finder, group_equal
from fastncd.scoring.folds import assign_folds

SAMPLE = TEXTS, LABELS, TEST_TEXTS, TEST_LABELS = load_sample()


def folds_of(texts, labels, count=5):
    return assign_folds(group_equal(labels), copy_finder(texts).groups(), count, 0)


@pytest.fixture(scope="module")
def result():
    return compare(*SAMPLE, upper_bound=True)


@pytest.fixture
def spy():
    """A classifier that notes what it was fitted on and asked about."""

    class Spy(ClassifierMixin, BaseEstimator):
        calls = []  # noqa: RUF012

        def fit(self, X, y):
            self.rows_ = list(zip(X, y, strict=True))
            return self

        def predict(self, X):
            self.calls.append((self.rows_, list(X)))
            return [self.rows_[0][1]] * len(X)

    return Spy()


def test_the_sample_is_varied_and_does_not_leak():
    assert len({text[:25] for text in TEXTS + TEST_TEXTS}) == 300
    assert set(Counter(LABELS).values()) == {48}


def test_scores_match_scikit_learn_and_scipy(result):
    assert {method.name for method in result.methods} == {*DEFAULT_METHODS, "majority"}
    best = result.predictions[result.winner] == TEST_LABELS
    for method in result.methods:
        predicted = result.predictions[method.name]
        right = predicted == TEST_LABELS
        assert method.score.accuracy == right.mean() <= best.mean()
        interval = binomtest(right.sum(), len(right)).proportion_ci(method="wilson")
        assert method.score.interval == pytest.approx(tuple(interval))
        assert method.score.macro_f1 == pytest.approx(
            f1_score(TEST_LABELS, predicted, average="macro")
        )
        table = confusion_matrix(TEST_LABELS, predicted)
        assert {(c.label, c.prediction): c.count for c in method.confusions} == {
            (result.classes[a], result.classes[b]): table[a, b] for a, b in np.argwhere(table)
        }
        for mistake in method.mistakes:
            row = mistake.row - 1
            assert (mistake.text, mistake.label) == (TEST_TEXTS[row], TEST_LABELS[row])
            assert mistake.prediction == predicted[row] != mistake.label
        if test := method.winner_against:
            assert (test.wins, test.losses) == ((best & ~right).sum(), (right & ~best).sum())
            tail = binom.cdf(test.losses, test.wins + test.losses, 0.5)
            assert test.p_value == pytest.approx(min(1, 2 * tail))


def test_a_lead_is_real_only_if_it_holds_against_all(result):
    assert not result.lead_is_real
    assert compare(*SAMPLE, methods=["ncd", "char-svm"]).lead_is_real


def test_the_recommended_setting_gives_the_score_shown(result):
    model = NCDClassifier(**result["ncd"].setting).fit(TEXTS, LABELS)
    assert model.predict(TEST_TEXTS).tolist() == result.predictions["ncd"].tolist()
    assert model.n_neighbors == NCDClassifier().fit(TEXTS, LABELS).n_neighbors_


def test_k_curves_are_what_a_classifier_scores(result):
    curves = result["lz77"].k_curves
    model = NCDClassifier(1, compressor="lz77").fit(TEXTS, LABELS)
    for k in 1, 2, 4, 50:
        at = curves.k.index(k)
        for weights in WEIGHTS:
            for rule in TIE_BREAKS:
                model.set_params(n_neighbors=k, weights=weights, tie_break=rule)
                assert curves.accuracy[weights][rule][at] == model.score(TEST_TEXTS, TEST_LABELS)


def test_ties_and_the_upper_bound_match_the_papers_loop(result):
    def size(text):
        return len(gzip.compress(text.encode()))

    tied = NCDClassifier(2, weights="uniform").fit(TEXTS, LABELS).vote(TEST_TEXTS).tied.sum()
    sizes, peeked = [size(text) for text in TEXTS], 0
    for query, label in zip(TEST_TEXTS, TEST_LABELS, strict=True):
        own = size(query)
        distances = [
            (size(f"{query} {text}") - min(own, other)) / max(own, other)
            for text, other in zip(TEXTS, sizes, strict=True)
        ]
        two = {LABELS[row] for row in np.argsort(distances, kind="stable")[:2]}
        peeked += label in two
    curves = result["ncd"].k_curves
    assert (curves.tied["uniform"][1], curves.upper_bound[1]) == (tied / 60, peeked / 60)
    assert "no classifier can use it" in " ".join(str(result).split())


def test_the_upper_bound_appears_only_on_request():
    plain = compare(*SAMPLE, methods="lz77")
    assert "upper" not in (str(plain) + plain.to_json()).lower()


def test_test_labels_choose_nothing():
    true, shuffled = (
        compare(TEXTS, LABELS, TEST_TEXTS, labels, methods="lz77,counts-nb", tune=True)
        for labels in (TEST_LABELS, TEST_LABELS[::-1])
    )
    for name in "lz77", "counts-nb":
        assert true[name].setting == shuffled[name].setting
        assert true.predictions[name].tolist() == shuffled.predictions[name].tolist()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"weights": "uniform", "tie_break": "nearest"},
        {"n_neighbors": 4, "weights": "uniform", "tie_break": "prior"},
        {"n_neighbors": 61, "weights": "linear", "tie_break": "random", "class_weight": "balanced"},
    ],
)
def test_cross_validation_equals_a_fit_for_each_fold(options, monkeypatch):
    monkeypatch.setattr(trials, "_BLOCK", 7)
    texts, labels = TEXTS[:120] + TEXTS[:9], LABELS[:120] + LABELS[:9]
    found = compare(texts, labels, methods=["ncd", "tfidf-svm"], **options)
    split = PredefinedSplit(folds_of(texts, labels))
    baseline = make_baseline("tfidf", "svm", class_weight=options.get("class_weight"))
    for name, model in ("ncd", NCDClassifier(**options)), ("tfidf-svm", baseline):
        expected = cross_val_predict(model, texts, labels, cv=split)
        assert found.predictions[name].tolist() == expected.tolist()


def test_each_fold_has_the_classifiers_own_k_and_the_setting_is_that_of_all_rows(corpus):
    texts, labels = (column[:500] for column in corpus("trec", "train"))
    found = compare(texts, labels, methods="lz77", weights="linear")
    model, folds = NCDClassifier(compressor="lz77"), folds_of(texts, labels)
    expected = cross_val_predict(model, texts, labels, cv=PredefinedSplit(folds))
    assert found.predictions["lz77"].tolist() == expected.tolist()
    assert found["lz77"].setting["n_neighbors"] == model.fit(texts, labels).n_neighbors_


def test_the_fit_time_is_the_mean_of_the_fits_that_ran(monkeypatch):
    fitted, fit = [], NCDClassifier.fit

    def counting(self, X, y):
        fitted.append(len(X))
        return fit(self, X, y)

    monkeypatch.setattr(NCDClassifier, "fit", counting)
    # On this clock, fitting takes a second a row.
    monkeypatch.setattr("fastncd.comparison.trials.perf_counter", lambda: sum(fitted))
    assert compare(TEXTS, LABELS, methods="lz77")["lz77"].fit_seconds == 192


def test_large_data_gets_one_stratified_hold_out(spy):
    texts, labels = [f"text {row // 2}" for row in range(25_000)], ["a"] * 20_000 + ["b"] * 5_000
    found = compare(texts, labels, methods={"spy": spy})
    fitted, asked = spy.calls[0][0], [text for _, block in spy.calls for text in block]
    assert len(fitted) == 20_000
    assert (found.hold_out, found.folds, found.n_train, found.n_test) == (True, None, 20_000, 5_000)
    assert [texts[row] for row in found.scored] == asked
    assert Counter(labels[row] for row in found.scored) == {"a": 4_000, "b": 1_000}
    assert dict(fitted).keys().isdisjoint(asked)
    assert "stratified hold-out of 5,000" in str(found)
    assert compare(texts, labels, methods={"spy": spy}, folds=5).folds == 5


def test_a_slow_search_goes_through_the_index_unless_the_user_chose(monkeypatch):
    monkeypatch.setattr("fastncd.comparison.candidates._MAX_EXACT_SECONDS", 1e-6)
    found = compare(*SAMPLE, methods="ncd,lz77", compressor="lz4")
    assert (found["lz77"].setting["search"], found["ncd"].setting.get("search")) == ("index", None)
    assert "lz77 used the index" in str(found)
    model = NCDClassifier(compressor="lz77", **found["lz77"].setting).fit(TEXTS, LABELS)
    assert model.predict(TEST_TEXTS).tolist() == found.predictions["lz77"].tolist()
    assert "index" not in str(compare(*SAMPLE, methods="lz77", search="exact"))


def test_results_come_one_by_one_with_the_cheapest_first():
    seen = []
    found = compare(*SAMPLE, methods="char-svm,lz77,counts-nb", on_result=seen.append)
    assert [so_far.unfinished for so_far in seen] == [["lz77", "char-svm"], ["char-svm"], []]
    assert set(seen[0].predictions) == {"counts-nb", "majority"}
    assert seen[-1] == found


def test_reprs_are_short_and_notebooks_get_tables(result):
    parts = [result, result.audit, *result.methods, result["ncd"].k_curves]
    assert max(len(repr(part)) for part in parts) < 120
    assert f"{result['ncd'].score.accuracy:.3f}" in repr(result["ncd"])
    assert result._repr_html_().partition("</table>")[0].count("<tr>") == 1 + len(result.methods)
    named = compare(*SAMPLE, methods={"<b>": "counts-nb"})
    for view in named._repr_html_(), named["<b>"]._repr_html_():
        assert "<td>&lt;b&gt;</td>" in view
        assert "<b>" not in view


def test_tuning_agrees_with_grid_search():
    found = compare(*SAMPLE, methods="counts-nb", tune=True)
    name, values = tuning_grid("counts", "nb")
    split = PredefinedSplit(folds_of(TEXTS, LABELS, 3))
    search = GridSearchCV(make_baseline("counts", "nb"), {f"model__{name}": values}, cv=split)
    search.fit(TEXTS, LABELS)
    assert found["counts-nb"].setting == {name: search.best_params_[f"model__{name}"]}
    assert found.predictions["counts-nb"].tolist() == search.predict(TEST_TEXTS).tolist()


def test_texts_that_cleaning_makes_equal_share_a_fold(spy):
    texts = TEXTS[:30] + [text.replace("e", "é") for text in TEXTS[:30]]
    found = compare(texts, LABELS[:30] * 2, methods={"spy": spy}, clean={"accents": True})
    assert found.audit.train_duplicates == 30
    assert len(spy.calls) == 5
    for fitted, asked in spy.calls:
        assert dict(fitted).keys().isdisjoint(asked)


def test_copies_are_not_evidence():
    once, thrice = (
        compare(TEXTS, LABELS, TEST_TEXTS * n, TEST_LABELS * n, methods="counts-nb,tfidf-svm")
        for n in (1, 3)
    )
    assert thrice.methods[0].score.interval == pytest.approx(once.methods[0].score.interval)
    assert thrice.methods[1].winner_against == once.methods[1].winner_against


def test_the_audit_and_the_score_without_leaks():
    texts, labels = [*TEXTS, TEXTS[0], TEXTS[1]], [*LABELS, LABELS[0], "other"]
    queries = [*TEST_TEXTS, TEXTS[5], f" {TEXTS[5]}", TEXTS[5].upper(), "brand new"]
    found = compare(texts, labels, queries, [*TEST_LABELS, *[LABELS[5]] * 3, "new"], methods="lz77")
    audit = found.audit
    assert (audit.train_duplicates, audit.test_duplicates) == (2, 1)
    assert (audit.conflicting_texts, audit.conflicting_train_rows) == (1, [2, 242])
    assert (audit.leaked, audit.leaked_rows, audit.unseen_labels) == (2, [61, 62], ["new"])
    right = (found.predictions["lz77"][:60] == TEST_LABELS).sum()
    assert audit.nearly_leaked == 1
    assert found["lz77"].score.accuracy >= (right + 2) / 64
    assert found["lz77"].score_without_leaks.accuracy == right / 61


def test_remembering_leaked_rows_proves_no_lead():
    labels = np.random.default_rng(0).integers(0, 4, 300)
    found = compare(TEXTS, labels[:240], TEXTS + TEST_TEXTS, labels, methods="lz77")
    assert found["lz77"].score.accuracy > 0.8
    assert not found.lead_is_real
    assert "is not proven" in str(found)


@pytest.mark.parametrize(("name", "leaked"), [("r8", 4), ("banking77", 7)])
def test_leaked_rows_of_real_corpora(corpus, spy, name, leaked):
    found = compare(*corpus(name, "train"), *corpus(name, "test"), methods={"spy": spy})
    assert found.audit.leaked == leaked


def test_two_classes_get_the_rare_ones_f1():
    labels, truth = ([int(label != "space") for label in part] for part in (LABELS, TEST_LABELS))
    found = compare(TEXTS, labels, TEST_TEXTS, truth, methods="tfidf-svm")
    expected = f1_score(truth, found.predictions["tfidf-svm"], pos_label=0)
    assert (found.rare_class, found["tfidf-svm"].score.rare_f1) == (0, pytest.approx(expected))
    assert (found["majority"].score.accuracy, found["majority"].score.rare_f1) == (0.8, 0)
    assert json.loads(found.to_json())["classes"] == [0, 1]


@pytest.mark.parametrize("labels", ["ab", "aab", "abcdefg", "aaaaaaaab", "aaaaaabbc"])
def test_classes_smaller_than_the_folds(labels):
    methods = ["ncd", "ppm", "mixture", "tfidf-svm", "tfidf-knn"]
    found = compare(
        TEXTS[: len(labels)], list(labels), methods=methods, tune=True, shots=[1], draws=1
    )
    assert not found.skipped
    assert found.folds == min(5, len(labels))
    assert found.audit.small_classes == sorted(
        c for c in set(labels) if labels.count(c) < found.folds
    )
    for name in methods:
        # The only row of its class is never in its own model's training rows.
        assert found.predictions[name][-1] != labels[-1]


def test_few_shot_draws_are_seeded_and_held_out(spy):
    def run(seed):
        spy.calls.clear()
        found = compare(
            TEXTS, LABELS, methods={"spy": spy}, shots=[5, 2, 500], draws=4, random_state=seed
        )
        return found["spy"].shots, spy.calls[5:]

    points, calls = run(0)
    assert [(point.shots, len(point.accuracies)) for point in points] == [(2, 4), (5, 4), (500, 4)]
    assert [len(fitted) for fitted, _ in calls] == [10, 25, 192] * 4
    assert set(Counter(label for _, label in calls[1][0]).values()) == {5}
    assert all(dict(fitted).keys().isdisjoint(asked) for fitted, asked in calls)
    assert run(0) == (points, calls)
    assert run(1)[1] != calls


def test_a_method_that_cannot_work_is_skipped_with_its_reason():
    found = compare(list("+-+*/-"), list("ababab"), methods="tfidf-svm,lz77")
    assert "two or more letters" in found.skipped["tfidf-svm"]
    assert "Skipped tfidf-svm" in str(found)
    assert {method.name for method in found.methods} == {"lz77", "majority"}


def test_progress_rises_to_its_total():
    calls = []
    compare(
        TEXTS,
        LABELS,
        methods="lz77,counts-nb",
        shots=[2],
        draws=2,
        progress=lambda *call: calls.append(call),
    )
    done = [call[0] for call in calls]
    assert done == sorted(done)
    assert {call[1] for call in calls} == {done[-1]}
    assert len(Counter(call[2] for call in calls)) == 4


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (SAMPLE, {"methods": ["ncd", "bert"]}, "unknown method 'bert'"),
        (SAMPLE, {"methods": []}, "at least one method"),
        (SAMPLE, {"methods": "tfidf-svm", "compressor": "bz2"}, "compressor does not apply"),
        (SAMPLE, {"methods": "ncd", "tune": True}, "tune does not apply"),
        (SAMPLE, {"methods": "tfidf-svm", "upper_bound": True}, "a score of ncd or lz77"),
        (SAMPLE, {"methods": "vectors-svm"}, "needs a GloVe"),
        (SAMPLE, {"compressor": "rar"}, "compressor must be"),
        (SAMPLE, {"weights": "square"}, "weights must be"),
        (SAMPLE, {"class_weight": "even"}, "class_weight must be"),
        (SAMPLE, {"methods": "ncd", "n_neighbors": 241}, "only 240 training texts"),
        (SAMPLE, {"shots": [0]}, "shots"),
        (SAMPLE[:2], {"folds": 1}, "folds"),
        (SAMPLE[:2], {"folds": 51}, "at most 50"),
        (SAMPLE[:3], {}, "both test_texts and test_labels"),
        ((*SAMPLE[:3], ["x"]), {}, "in the test set, there are 60 texts but 1 labels"),
        ((*SAMPLE[:3], [1] * 60), {}, "of one type"),
        ((["a", "b"], ["x", "x"]), {}, "two classes are needed"),
        ((["a", "a"], ["x", "y"]), {}, "every text is the same"),
    ],
)
def test_bad_input_names_its_cause(data, options, message):
    with pytest.raises(ValueError, match=message):
        compare(*data, **options)


def test_a_fitted_classifier_is_scored_as_it_is_and_its_own_training_rows_are_leaks():
    old = NCDClassifier().fit(TEXTS[:20], LABELS[:20])
    spoilt = NCDClassifier().fit(TEXTS + TEST_TEXTS[:9], LABELS + TEST_LABELS[:9])
    found = compare(*SAMPLE, methods={"old": old, "new": spoilt}, clean={"stem": True})
    for name, model in ("old", old), ("new", spoilt):
        assert found.predictions[name].tolist() == model.predict(TEST_TEXTS).tolist()
    assert (found.changed_between, found.audit.leaked_rows) == (("old", "new"), [*range(1, 10)])
    with pytest.warns(UserWarning, match="each fold refits old"):
        assert not compare(TEXTS, LABELS, methods={"old": old}).changes
    assert len(old.corpus_) == 20


def test_metadata_routing_changes_nothing():
    options = {"methods": "mixture,lz77,tfidf-svm,tfidf-logistic", "clean": {"lowercase": True}}
    plain = compare(*SAMPLE, tune=True, **options)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = compare(*SAMPLE, tune=True, **options)
    assert not routed.skipped
    assert [m.score for m in routed.methods] == [m.score for m in plain.methods]


def test_near_copies_share_a_fold_unless_they_are_their_class(spy):
    texts = [f"{text} Ref {1000 + 7 * n + copy}" for n, text in enumerate(TEXTS) for copy in (0, 1)]
    compare(texts, np.repeat(LABELS, 2), methods={"spy": spy})
    for fitted, asked in spy.calls:
        assert {text[:-5] for text, _ in fitted}.isdisjoint(text[:-5] for text in asked)
    templates = "connection closed by peer", "disk quota exceeded for user"
    lines = [f"{template} {1000 + n}" for template in templates for n in range(20)]
    assert compare(lines, ["net"] * 20 + ["disk"] * 20, methods="lz77")["lz77"].score.accuracy == 1


@pytest.mark.parametrize("as_matrix", [False, True])
def test_several_labels_are_ranked_by_micro_f1(as_matrix):
    tags, test_tags = (
        [[label, *["my"] * (" my " in text)] for text, label in zip(*part, strict=True)]
        for part in (SAMPLE[:2], SAMPLE[2:])
    )
    binary = MultiLabelBinarizer().fit(tags).transform
    y, test_y = (binary(part) if as_matrix else part for part in (tags, test_tags))
    found = compare(TEXTS, y, TEST_TEXTS, test_y, methods="lz77,counts-nb,tfidf-svm", tune=True)
    assert not found.skipped
    for method in found.methods:
        predicted = found.predictions[method.name]
        tables = binary(test_tags), predicted if as_matrix else binary(predicted)
        assert method.score.micro_f1 == pytest.approx(f1_score(*tables, average="micro"))
        assert method.score.macro_f1 == pytest.approx(f1_score(*tables, average="macro"))
    scores = [method.score.micro_f1 for method in found.methods]
    assert scores == sorted(scores, reverse=True)
    assert "micro F1" in found.to_html()
    with pytest.raises(ValueError, match="needs one label a text"):
        compare(TEXTS, y, shots=[2])


def test_default_baselines_that_would_take_long_are_skipped_unless_named(monkeypatch):
    monkeypatch.setattr("fastncd.comparison.candidates._MAX_BASELINE_WORK", 1)
    found = compare(*SAMPLE, methods="default,counts-nb")
    assert set(found.predictions) == {"mixture", "ppm", "lz77", "ncd", "counts-nb", "majority"}
    assert set(found.skipped) == set(DEFAULT_METHODS) - set(found.predictions)
