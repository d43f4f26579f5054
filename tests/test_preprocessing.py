import numpy as np
import pytest
from sklearn.base import clone

from fastncd.io.misspellings import read_misspellings
from fastncd.preprocessing import STEPS, TextCleaner, cleaner_from_steps


@pytest.mark.parametrize(
    ("options", "text", "cleaned"),
    [
        ({}, "  Left\talone, é\u0301 ", "  Left\talone, é\u0301 "),
        ({"lowercase": True}, "ÉCOLE  Two\n", "école two"),
        ({"accents": True}, "Crème cafe\u0301 Việt άλφα", "Creme cafe Viet αλφα"),
        ({"accents": True}, "हिंदी が 한국어 ሰላም", "हिंदी が 한국어 ሰላም"),
        ({"punctuation": True}, "a,b «c» 你好。ሰላም። हिंदी $5 x_y", "a b c 你好 ሰላም हिंदी $5 x y"),
        ({"numbers": True}, "1,250.50 in 2024, or ٣.", "0 in 0, or 0."),
        ({"contractions": True}, "Don’t, I can't; John's well", "Do not, I cannot; John's well"),
        ({"stop_words": True}, "The cat and THE theory", "cat theory"),
        ({"stop_words": True, "language": "de"}, "der Hund und die Katze", "Hund Katze"),
        ({"stop_words": ["Cat"]}, "the cat category", "the category"),
        ({"stem": True}, "Running ponies, generously", "run poni, generous"),
        ({"stem": True, "language": "fr"}, "chanteuses", "chanteux"),
        ({"lemmatize": True}, "mice were running", "mouse be run"),
        ({"misspellings": {"teh": "the"}}, "Teh Tehran teh.", "The Tehran the."),
        (
            {"misspellings": {"e-mail": "email", "a lot": r"\1"}},
            "E-Mail a lot a lottery",
            r"Email \1 a lottery",
        ),
        ({"misspellings": {"a": "b", "b": "c"}}, "a b", "b c"),
        (
            {"contractions": True, "punctuation": True, "stop_words": True, "stem": True},
            "We're cooking; they aren't eating!",
            "cook eat",
        ),
    ],
)
def test_steps(options, text, cleaned):
    assert clone(TextCleaner(**options)).fit_transform([text, ""]) == [cleaned, ""]


def test_every_step_at_once_copes_with_odd_text():
    cleaner = cleaner_from_steps(STEPS)
    assert cleaner.transform(["İ'İ ’ ''", "\0", "🙂", b"Dogs"]) == ["i i", "\0", "🙂", "dog"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stem": True, "language": "xx"}, "no stems for the language 'xx'"),
        ({"lemmatize": True, "language": "xx"}, "no lemmas for the language 'xx'"),
        ({"stop_words": True, "language": "xx"}, "no stop words for the language 'xx'"),
        ({"contractions": True, "language": "fr"}, "English only"),
        ({"stop_words": "english"}, "a list of words"),
        ({"misspellings": {"": "x"}}, "must map each wrong spelling"),
    ],
)
def test_bad_options_fail_at_fit(options, message):
    with pytest.raises(ValueError, match=message):
        TextCleaner(**options).fit([])


def test_bad_texts_are_named():
    with pytest.raises(ValueError, match=r"X\[1\] is not UTF-8"):
        TextCleaner(lowercase=True).transform(["ok", b"\xff"])
    with pytest.raises(TypeError, match="not one text"):
        TextCleaner().transform("bare")


def test_step_names_as_people_type_them():
    cleaner = cleaner_from_steps([" Lower-case", "stopwords", "lemmatise", ""])
    assert cleaner.lowercase is cleaner.stop_words is cleaner.lemmatize is True
    with pytest.raises(ValueError, match="unknown cleaning step 'spell': choose from"):
        cleaner_from_steps(["spell"])


@pytest.mark.parametrize(
    "content",
    [
        b"teh,the\nrecieve,receive\n",
        "Wrong;Right\r\n\r\nteh;the\r\nrecieve;receive\r\n".encode("utf-8-sig"),
        "teh\tthe\nrecieve\treceive\n".encode("utf-16"),
    ],
)
def test_a_table_of_misspellings_as_people_save_it(tmp_path, content):
    (tmp_path / "typos.csv").write_bytes(content)
    cleaner = cleaner_from_steps([], misspellings=read_misspellings(tmp_path / "typos.csv"))
    assert cleaner.misspellings == {"teh": "the", "recieve": "receive"}


def test_a_real_table_of_misspellings_is_not_taken_for_bad_training_data(tmp_path):
    table = {f"becuase{'e' * n}": "because" for n in range(12)} | {"Teh": "The", "teh": "the"}
    (tmp_path / "typos.csv").write_text("".join(f"{a},{b}\n" for a, b in table.items()))
    assert (
        cleaner_from_steps([], misspellings=read_misspellings(tmp_path / "typos.csv")).misspellings
        == table
    )


def test_cleaning_keeps_meaning():
    cleaner = TextCleaner(contractions=True, accents=True, stop_words=np.array(["the", "a"]))
    text = "I'm at the café by 5 o'clock, and x ≠ y"
    assert cleaner.transform([text]) == ["I am at cafe by 5 o'clock, and x ≠ y"]
