import random
import uuid

import numpy as np
import pytest

from fastncd.sample import load_sample
from fastncd.scoring.duplicates import copy_finder, fingerprints, group_equal

TEXTS = load_sample()[0]
FOOTER = (
    " This message and its attachments are confidential, and meant only for the addressee. If it "
    "reached you in error, tell the sender on 555 0100 and delete it. The views in it are the "
    "author's own, and the company accepts no liability for any harm that it may cause. "
    "Please consider the environment before you print this page or any other."
)


def score(first, second):
    return copy_finder([first, second]).matches(slice(None), slice(None))[1][1]


def group_near_copies(texts, *similarity):
    return group_equal(copy_finder(texts, *similarity).groups().tolist())


def test_only_the_amount_of_white_space_is_ignored_in_a_duplicate():
    assert score("my card  is\nlost", " my\u00a0card is lost\t") == 1
    assert fingerprints(["café"]) == fingerprints(["café".encode()])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("balance -500", "balance 500"),
        (".5 mg", "5 mg"),
        ("C#", "C"),
        ("good :)", "good :("),
        ("x != y", "x = y"),
        ("CCCCCC", "CCC(C)(C)C"),
        ("c1ccccc1", "C1CCCCC1"),
        ("now here", "nowhere"),
        (b"\xff a", b"\xff  a"),
    ],
)
def test_any_other_difference_scores_below_one(first, second):
    assert score(first, second) < 1
    assert len(set(fingerprints([first, second]))) == 2


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Where's my top-up?", "\nwhere’s  my topup"),
        ("STRASSE café", "Straße cafe\u0301"),
        ("你好，世界。", "你好 世界"),
        ("ＡＢＣ\u200b", b"abc"),
        ("Ticket #3FAB0C: lost card", "Ticket #K7QXMPRT: lost card"),
        ("我的订单20417还没到", "我的订单9还没到"),
    ],
)
def test_case_punctuation_and_numbers_make_a_near_copy(first, second):
    assert score(first, second) == 0.99


@pytest.mark.parametrize("pattern", ["{} Ref {n:016}", "[#{n}] {}", "{} {uuid}", "INC{n:07}: {}"])
@pytest.mark.parametrize("copies", [5, 40])
def test_texts_that_differ_by_a_reference_number_are_one_group(pattern, copies):
    rng, short = random.Random(0), [text[:40] for text in TEXTS[:60]]
    texts = [
        pattern.format(text, n=rng.randrange(10**6), uuid=uuid.UUID(int=rng.getrandbits(128)))
        for text in short * copies
    ]
    assert group_near_copies(texts).tolist() == list(range(60)) * copies


def test_texts_that_consist_of_numbers_stay_apart():
    readings = np.random.default_rng(0).integers(10_000, size=(100, 8))
    texts = [f"sensor {' '.join(map(str, row))}" for row in readings]
    assert group_near_copies(texts).tolist() == list(range(100))


@pytest.mark.parametrize("count", [12, 240])
@pytest.mark.parametrize("length", [12, 500])
@pytest.mark.parametrize("pattern", ["{0}{1}", "{1}{0}"])
def test_a_common_passage_is_no_evidence_of_a_copy(count, length, pattern):
    distinct = dict.fromkeys(text[-length:] for text in TEXTS[:count])
    texts = [pattern.format(text, FOOTER) for text in distinct]
    assert group_near_copies(texts).tolist() == list(range(len(texts)))


def test_a_copy_is_found_whether_or_not_it_has_the_footer_of_some_rows():
    texts = [text + FOOTER * (row % 5 == 0) for row, text in enumerate(TEXTS)]
    edited = TEXTS[5].replace(TEXTS[5].split()[4], "indeed", 1)
    groups = group_near_copies([*texts, TEXTS[0], edited + FOOTER, TEXTS[1] + FOOTER])
    assert groups.tolist() == [*range(240), 0, 5, 1]


def test_groups_do_not_chain():
    words = " ".join(TEXTS).split()
    texts = [" ".join(words[start : start + 100]) for start in range(0, 150, 10)]
    groups = group_near_copies(TEXTS[100:] + texts)[140:].tolist()
    assert 3 <= len(set(groups)) < 15
    assert all(score(texts[groups.index(g)], t) >= 0.75 for g, t in zip(groups, texts, strict=True))


def test_the_similarity_sets_what_groups():
    texts = [TEXTS[3], f"{TEXTS[3]} ", TEXTS[3].upper(), f"{TEXTS[3]} (with an update)"]
    found = [group_near_copies(iter(texts), least).tolist() for least in (0.8, 0.99, 1)]
    assert found == [[0, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 2]]
    assert group_near_copies([]).tolist() == []


def test_texts_longer_than_a_chunk():
    first, second = (random.Random(seed).randbytes(1_200_000) for seed in range(2))
    assert group_near_copies([first, "", second, first[9:]]).tolist() == [0, 1, 2, 0]
