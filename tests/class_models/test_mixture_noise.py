"""What says nothing about the class must not sway the mixture."""

import random
import string

import numpy as np
import pytest

from fastncd import MixtureClassifier
from fastncd.baselines import make_baseline
from fastncd.sample import load_sample

SPACES = [chr(code) for code in range(0x10000) if chr(code).isspace()] + ["\u200b", "\ufeff"]
FOOTER = (
    "This message and its attachments are confidential and meant for the named recipient only. If "
    "it has reached you in error, please tell the sender and delete every copy. The company takes "
    "no responsibility for the views of its staff, for late delivery or for any virus. "
) * 2


def letters(draw, alphabet, least, most):
    return "".join(draw.choices(alphabet, k=draw.randint(least, most)))


NOISE = {
    "run": lambda draw: draw.choice("-=_.*#!?0x~—…😀") * draw.randint(10, 500),
    "spaced run": lambda draw: f"{draw.choice('-*=0')} " * draw.randint(5, 80),
    "pattern": lambda draw: letters(draw, "-=+<>/|", 2, 3) * draw.randint(5, 80),
    "number": lambda draw: letters(draw, string.digits, 1, 6).zfill(draw.randint(1, 24)),
    "date": lambda draw: (
        f"20{draw.randint(10, 30)}-0{draw.randint(1, 9)}-17 09:{draw.randint(10, 59)}"
    ),
    "hash": lambda draw: letters(draw, "0123456789abcdef", 16, 128),
    "token": lambda draw: letters(draw, string.ascii_letters + string.digits, 20, 600),
    "link": lambda draw: (
        f"https://www.example.org/{letters(draw, string.ascii_lowercase + '/', 5, 40)}"
    ),
}


@pytest.fixture(scope="module", params=["sample", "banking77", "trec"])
def fitted(request):
    """A model, its training rows and some test rows."""
    if request.param == "sample":
        texts, labels, queries, truth = load_sample()
        # Each test text comes with several draws of the noise, so that one text decides nothing.
        return MixtureClassifier().fit(texts, labels), (texts, labels), queries * 10, truth * 10
    corpus = request.getfixturevalue("corpus")
    train, test = (
        [column[::2] for column in corpus(request.param, part)] for part in ("train", "test")
    )
    return MixtureClassifier().fit(*train), train, *test


@pytest.mark.parametrize("kind", NOISE)
def test_noise_at_either_end_costs_under_three_points(fitted, kind):
    (model, _, texts, truth), draw = fitted, random.Random(kind)
    noisy = [" ".join(draw.sample([text, NOISE[kind](draw)], 2)) for text in texts]
    assert model.score(noisy, truth) > model.score(texts, truth) - 0.03


def test_the_kind_and_amount_of_white_space_change_no_score(fitted):
    (model, _, texts, _), draw = fitted, random.Random(0)
    spaced = [
        "".join(word + letters(draw, SPACES, 1, 3) for word in text.split()) for text in texts
    ]
    np.testing.assert_allclose(*map(model.decision_function, (spaced, texts)), atol=0.05)


def test_a_footer_costs_no_more_than_it_costs_an_svm(fitted):
    model, train, texts, truth = fitted
    footed = [f"{text}\n\n{FOOTER}" for text in texts]
    ours, theirs = (
        rival.score(texts, truth) - rival.score(footed, truth)
        for rival in (model, make_baseline("wordchar", "svm").fit(*train))
    )
    assert ours <= theirs


def test_a_long_token_still_counts_where_it_is_the_content():
    draw = random.Random(0)
    ancestors = [letters(draw, "ACGT", 600, 900) for _ in range(6)]

    def descendants(count):
        mutate = lambda base: draw.choice("ACGT") if draw.random() < 0.15 else base  # noqa: E731
        return ["".join(map(mutate, gene)) for gene in ancestors * count], [*range(6)] * count

    assert MixtureClassifier().fit(*descendants(4)).score(*descendants(10)) == 1
