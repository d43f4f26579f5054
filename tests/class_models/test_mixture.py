"""MixtureClassifier as its users see it."""

import pickle
import subprocess
import sys
import zlib
from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from fastncd import MixtureClassifier, explain, load, save
from fastncd.baselines import make_baseline
from fastncd.sample import load_sample

TEXTS, LABELS, QUERIES, TRUTH = load_sample()
CLASSES, CODES = np.unique(LABELS, return_inverse=True)
FOREIGN = ["ሰላም ለዓለም እንዴት ነህ ዛሬ", "今天下午多云转晴有小雨", "Съешь ещё этих мягких булок"]

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
either_form = pytest.mark.parametrize("compact", [False, True], ids=["full", "compact"])


@pytest.fixture(scope="module")
def model():
    return MixtureClassifier().fit(TEXTS, LABELS)


def confidence(model, texts):
    return model.predict_proba(texts).max(axis=1)


def test_row_order_changes_nothing(model):
    rows = np.random.default_rng(0).permutation(len(TEXTS))
    shuffled = MixtureClassifier().fit([TEXTS[row] for row in rows], [LABELS[row] for row in rows])
    assert np.array_equal(shuffled.predict_proba(QUERIES), model.predict_proba(QUERIES))


def test_a_sample_weight_is_a_number_of_copies():
    weights = np.random.default_rng(0).integers(0, 4, len(TEXTS))
    copies = MixtureClassifier().fit(np.repeat(TEXTS, weights), np.repeat(LABELS, weights))
    weighted = MixtureClassifier().fit(TEXTS, LABELS, sample_weight=weights)
    assert np.array_equal(*(m.predict_proba(QUERIES + TEXTS) for m in (copies, weighted)))


@pytest.mark.parametrize("weight", [1e-300, 1e-3, 1e100])
def test_the_scale_of_the_weights_does_not_matter_for_new_texts(model, weight):
    scaled = MixtureClassifier().fit(TEXTS, LABELS, sample_weight=np.full(len(TEXTS), weight))
    np.testing.assert_allclose(*(m.predict_proba(QUERIES) for m in (scaled, model)), atol=1e-3)


def test_a_class_that_weighs_nothing_is_never_predicted():
    model = MixtureClassifier().fit(TEXTS, LABELS, sample_weight=CODES != 0)
    assert CLASSES[0] not in model.predict(TEXTS + FOREIGN)


def test_class_weight_favours_a_class():
    before, after = (
        MixtureClassifier(class_weight=weight)
        .fit(TEXTS[::8], LABELS[::8])
        .predict_proba(QUERIES)[:, 0]
        for weight in (None, {CLASSES[0]: 30})
    )
    assert (after >= before - 1e-3).all()
    assert after.sum() > 1.3 * before.sum()


def test_balanced_weights_find_more_of_a_rare_class_but_not_foreign_texts():
    labels = (CODES == 0) & (np.arange(len(CODES)) % 3 == 0)
    plain, balanced = (
        MixtureClassifier(class_weight=weight).fit(TEXTS, labels) for weight in (None, "balanced")
    )
    assert balanced.predict(QUERIES).sum() > plain.predict(QUERIES).sum()
    assert confidence(balanced, FOREIGN).max() < 0.6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"compact": "yes"}, "True or False"),
        ({"class_weight": "even"}, "'balanced'"),
        ({"class_weight": {"no such label": 2}}, "not a label"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        MixtureClassifier(**options).fit(TEXTS, LABELS)


@pytest.mark.parametrize("text", ["thanks", TEXTS[0] + "!"])
def test_a_text_with_conflicting_labels_gets_both(text):
    labels = [*LABELS, *[CLASSES[0]] * 55, *[CLASSES[1]] * 45]
    model = MixtureClassifier().fit(TEXTS + [text] * 100, labels)
    np.testing.assert_allclose(model.predict_proba([text])[0, :2], [0.55, 0.45], atol=0.2)


def test_a_few_huge_weights_do_not_drown_the_rest(model):
    weights = np.where(np.arange(len(TEXTS)) % 24 == 0, 1e9, 1)
    weighted = MixtureClassifier().fit(TEXTS, LABELS, sample_weight=weights)
    assert weighted.score(QUERIES, TRUTH) > model.score(QUERIES, TRUTH) - 0.04


@pytest.mark.parametrize(
    "edit",
    [
        lambda text, copy: f"{text} ref {zlib.crc32(text.encode(), copy)}",
        lambda text, copy: f"{text} {['please', 'thanks', 'ok', 'hi', 'now'][copy]}",
        lambda text, copy: " ".join(np.delete(text.split(), copy)),
    ],
    ids=["number", "added word", "dropped word"],
)
def test_near_copies_with_random_labels_earn_no_confidence(edit):
    labels = np.random.default_rng(0).permutation(LABELS).repeat(5)
    model = MixtureClassifier().fit([edit(text, i) for text in TEXTS for i in range(5)], labels)
    assert confidence(model, QUERIES).mean() < 1 / len(CLASSES) + 0.1


@pytest.mark.parametrize("copies", [2, 3, 20])
def test_repeated_rows_with_noisy_labels_are_calibrated(copies):
    random = np.random.default_rng(0)

    def noisy(times):
        codes = np.repeat(CODES, times)
        drawn = random.integers(len(CLASSES), size=len(codes))
        return np.repeat(TEXTS, times), np.where(random.random(len(codes)) < 0.3, drawn, codes)

    model, (texts, codes) = MixtureClassifier().fit(*noisy(copies)), noisy(10)
    assert confidence(model, texts).mean() == pytest.approx(model.score(texts, codes), abs=0.05)


@either_form
def test_case_counts_when_the_labels_depend_on_it(compact):
    def half_in_capitals(texts):
        labels = np.arange(len(texts)) % 2
        return [t.upper() if y else t for t, y in zip(texts, labels, strict=True)], labels

    model = MixtureClassifier(compact=compact).fit(*half_in_capitals(TEXTS))
    assert model.score(*half_in_capitals(QUERIES)) == 1


def test_capitals_change_few_predictions_otherwise(model):
    assert model.score([text.upper() for text in QUERIES], model.predict(QUERIES)) > 0.9


@either_form
def test_an_unseen_script_gets_no_confidence(compact):
    model = MixtureClassifier(compact=compact).fit(TEXTS, LABELS)
    assert confidence(model, [*FOREIGN, ""]).max() < 1 / len(CLASSES) + 0.02


@either_form
def test_a_model_holds_no_training_text(compact, tmp_path):
    secret = "zanzibar quixotic passphrase"
    model = MixtureClassifier(compact=compact).fit([*TEXTS, secret, secret], [*LABELS, "x", "x"])
    save(model, tmp_path / "model")
    for data in (tmp_path / "model").read_bytes().lower(), pickle.dumps(model).lower():
        assert not any(word.encode() in data for word in secret.split())
        assert not any(text[:16].lower().encode() in data for text in TEXTS)
    why = explain(load(tmp_path / "model"), f"the {secret}")
    assert why.prediction == "x"
    assert "quixotic" in max(why.passages, key=lambda passage: passage.share).text


def test_a_compact_model_keeps_to_its_size(monkeypatch):
    monkeypatch.setattr("fastncd.class_models.mixture._COMPACT_BYTES", 100_000)
    model = MixtureClassifier(compact=True).fit(TEXTS, LABELS)
    assert abs(model.pruning_cost_) < 0.2
    assert 85_000 < len(model.saved_state()["table"]) <= 100_000
    assert model.score(QUERIES, TRUTH) > 0.65


def test_a_saved_model_predicts_without_scipy(model, tmp_path):
    save(model, tmp_path / "model")
    code = "import sys, fastncd; fastncd.load(sys.argv[1]).predict(['a']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, tmp_path / "model"], text=True)
    assert not {"scipy", "sklearn"} & set(modules.split())


def test_contributions_and_biases_add_up_to_the_scores(model):
    for text in [*QUERIES[:5], " ".join(QUERIES), "", "x" * 9000, "É\u3000中文 ---- 12 12 12"]:
        by_byte, biases = model.contributions(text, range(len(CLASSES)))
        scores = model.decision_function([text])[0]
        np.testing.assert_allclose(by_byte.sum(axis=1) + biases, scores, atol=1e-3)


def test_the_top_classes_are_those_of_the_probabilities(model):
    labels, probabilities = model.predict_top(QUERIES, 3)
    table = model.predict_proba(QUERIES)
    order = (-table).argsort(axis=1)[:, :3]
    assert (labels == CLASSES[order]).all()
    assert np.array_equal(probabilities, np.take_along_axis(table, order, axis=1))


def test_progress_rises_to_the_whole():
    reports = []
    MixtureClassifier().fit(TEXTS * 20, LABELS * 20, progress=lambda *pair: reports.append(pair))
    shares = [done / total for done, total in reports]
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_one_example_a_class_beats_chance():
    rows = np.unique(CODES, return_index=True)[1]
    model = MixtureClassifier().fit([TEXTS[row] for row in rows], CLASSES)
    assert model.score(TEXTS, LABELS) > 1.5 / len(CLASSES)
    assert (model.predict([TEXTS[row] for row in rows]) == CLASSES).all()


def test_twelve_texts_do_not_erase_three():
    large, small = (np.flatnonzero(code == CODES) for code in (0, 1))
    rows = [*large[:12], *small[:3]]
    model = MixtureClassifier().fit([TEXTS[row] for row in rows], CODES[rows])
    assert 1 in model.predict([TEXTS[row] for row in small[3:]])


def test_random_labels_earn_no_confidence():
    model = MixtureClassifier().fit(TEXTS, np.random.default_rng(0).permutation(LABELS))
    assert confidence(model, QUERIES).mean() < 1 / len(CLASSES) + 0.1


@either_form
def test_many_classes(compact):
    random = np.random.default_rng(0)
    names = ["".join(random.choice(list("abcdefghijklmnop"), 7)) for _ in range(400)]
    texts = [f"{verb} {name}" for verb in ("buy", "sell") for name in names]
    model = MixtureClassifier(compact=compact).fit(texts, names * 2)
    assert model.score([f"hold {name} now" for name in names], names) == 1


def test_threads_do_not_change_what_is_pruned(monkeypatch):
    monkeypatch.setattr("fastncd.class_models.mixture._COMPACT_BYTES", 50_000)
    labels = np.arange(len(TEXTS)) % 40
    models = (MixtureClassifier(compact=True, n_jobs=n).fit(TEXTS, labels) for n in (1, 4))
    assert len({model.saved_state()["table"] for model in models}) == 1


def test_a_rare_class_keeps_its_training_texts(corpus):
    texts, labels = (column[::8] for column in corpus("quora_insincere", "train"))
    rare = min(Counter(labels), key=labels.count)
    own = [text for text, label in zip(texts, labels, strict=True) if label == rare]
    assert (MixtureClassifier().fit(texts, labels).predict(own) == rare).mean() > 0.85


def test_a_rare_label_gets_its_share_of_the_probability(corpus):
    texts, labels = corpus("goemotions", "train")
    rare = np.array(labels) == "amusement"
    model = MixtureClassifier(compact=True).fit(texts[::10], rare[::10])
    assert model.predict_proba(texts[1::10])[:, 1].mean() == pytest.approx(rare.mean(), rel=0.25)


@pytest.fixture(scope="module")
def banking(corpus):
    """A fifth of banking77's training rows, a mixture fitted on them, and the test rows."""
    train = [column[::5] for column in corpus("banking77", "train")]
    return train, MixtureClassifier().fit(*train), corpus("banking77", "test")


def test_it_beats_the_svms_on_banking77_and_knows_how_sure_it_is(banking):
    train, model, test = banking
    svms = (make_baseline(features, "svm") for features in ("tfidf", "char", "wordchar"))
    accuracy = model.score(*test)
    assert accuracy > max(svm.fit(*train).score(*test) for svm in svms) + 0.01
    assert confidence(model, test[0]).mean() == pytest.approx(accuracy, abs=0.04)


def test_confidence_tells_other_questions_from_banking_ones(banking, corpus):
    _, model, (texts, _) = banking
    inside, outside = (confidence(model, x) for x in (texts, corpus("quora_insincere", "test")[0]))
    assert roc_auc_score([1] * len(inside) + [0] * len(outside), [*inside, *outside]) > 0.98
    assert (outside >= 0.9).mean() < 0.02
