"""Optional cleaning of texts before any method sees them."""

import functools
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from fastncd._base.extras import require
from fastncd._base.saved_state import SavedState
from fastncd._base.text_transformer import TextTransformer
from fastncd._base.texts import Texts, as_bytes
from fastncd._base.words import word_character

STEPS = (
    "contractions",
    "lowercase",
    "stop-words",
    "lemmatize",
    "stem",
    "numbers",
    "accents",
    "punctuation",
)

_Step = Callable[[str], str]

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
# This matches the marks of Latin, Greek and Cyrillic. In other scripts a mark is part of a letter.
_ACCENT = re.compile(r"(?<=[^\W\d_])[\u0300-\u036f]+")
_CONTRACTED = re.compile(r"\w'(t|s|d|m|ll|re|ve|all)\b")


@dataclass(eq=False, repr=False, kw_only=True)
class TextCleaner(TextTransformer):
    """Clean texts, with every step off by default.

    The steps run in the order of the parameters. They learn nothing from the data, and download
    nothing. When any is on, runs of white space become one space.

    Parameters
    ----------
    misspellings : mapping of str to str, optional
        Words or phrases to replace, matched whole and in any letter case.
    contractions : bool, default False
        Expand English contractions. Needs the ``clean`` extra.
    lowercase : bool, default False
    stop_words : bool or collection of str, default False
        Drop the commonest words of `language`, or the words given. Languages other than English
        need the ``clean`` extra.
    lemmatize : bool, default False
        Replace each word by its dictionary form. Needs the ``clean`` extra.
    stem : bool, default False
        Replace each word by its lower-case Snowball stem. Needs the ``clean`` extra.
    numbers : bool, default False
        Replace each number by ``0``.
    accents : bool, default False
        Strip accents from Latin, Greek and Cyrillic letters.
    punctuation : bool, default False
        Replace the punctuation of any script by spaces.
    language : str, default "en"
        An ISO 639-1 code, for stop words, lemmas and stems.

    Examples
    --------
    >>> cleaner = TextCleaner(lowercase=True, numbers=True, accents=True, punctuation=True)
    >>> cleaner.transform(["Crème brûlée, for 12!"])
    ['creme brulee for 0']
    """

    misspellings: Mapping[str, str] | None = None
    contractions: bool = False
    lowercase: bool = False
    stop_words: bool | Collection[str] = False
    lemmatize: bool = False
    stem: bool = False
    numbers: bool = False
    accents: bool = False
    punctuation: bool = False
    language: str = "en"

    def fit(self, X: Texts, y: object = None) -> "TextCleaner":
        """Check the options, and note the name of the column if `X` has one."""
        self._steps()
        names = getattr(X, "columns", [getattr(X, "name", None)])
        self._input_names = [name if isinstance(name, str) and name else "text" for name in names]
        return self

    def transform(self, X: Texts) -> list[str]:
        """Return the cleaned texts, one for each of `X`."""
        steps = self._steps()
        texts = []
        for position, data in enumerate(as_bytes(X, "X")):
            try:
                text = data.decode()
            except UnicodeDecodeError:
                raise ValueError(f"X[{position}] is not UTF-8, so it cannot be cleaned") from None
            for step in steps:
                text = step(text)
            texts.append(text)
        return texts

    def _steps(self) -> list[_Step]:
        if not isinstance(self.language, str):
            raise ValueError(f"language must be a code such as 'en'; got {self.language!r}")
        language = self.language.lower()
        steps: list[_Step] = []
        if self.misspellings is not None:
            steps.append(_replacer(self.misspellings))
        if self.contractions:
            steps.append(_contraction_expander(language))
        if self.lowercase:
            steps.append(str.lower)
        if isinstance(self.stop_words, Collection):
            steps.append(_word_dropper(self.stop_words))
        elif self.stop_words:
            steps.append(_word_dropper(_stop_words(language)))
        if self.lemmatize:
            steps.append(_each_word(_lemmatizer(language)))
        if self.stem:
            steps.append(_each_word(_stemmer(language)))
        if self.lowercase and self.lemmatize:
            steps.append(str.lower)  # The lemmas of names and German nouns have a capital.
        if self.numbers:
            steps.append(functools.partial(_NUMBER.sub, "0"))
        if self.accents:
            steps.append(lambda text: _compose(_ACCENT.sub("", unicodedata.normalize("NFD", text))))
        if self.punctuation:
            steps.append(lambda text: re.sub(r"[^\w\s]|_", _blank_punctuation, text))
        return steps and [_compose, *steps, lambda text: " ".join(text.split())]

    def saved_state(self) -> dict[str, Any]:
        """A model file holds a cleaner's parameters, and the name of its column."""
        return {"column": self.get_feature_names_out()[0]}

    def restore_state(self, state: SavedState) -> None:
        """Check the parameters that a model file gave."""
        self._steps()
        self._input_names = [str(state.get("column") or "text")]


def cleaner_from_steps(
    names: Iterable[str],
    *,
    language: str | None = None,
    misspellings: Mapping[str, str] | None = None,
) -> TextCleaner:
    """Build a cleaner from the names of `STEPS`, as people type them.

    Examples
    --------
    >>> cleaner_from_steps(["lowercase", "stop-words"])
    TextCleaner(lowercase=True, stop_words=True)
    """
    by_letters = {step.replace("-", ""): step.replace("-", "_") for step in STEPS}
    by_letters["lemmatise"] = "lemmatize"
    options: dict[str, Any] = {}
    for name in filter(str.strip, names):
        letters = re.sub(r"[-_\s]", "", name.lower())
        if letters not in by_letters:
            raise ValueError(f"unknown cleaning step {name!r}: choose from {', '.join(STEPS)}")
        options[by_letters[letters]] = True
    return TextCleaner(misspellings=misspellings, language=language or "en", **options).fit([])


def _compose(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _key(word: str) -> str:
    """The form in which a word is looked up."""
    return word.lower().replace("’", "'")


@functools.cache
def _word() -> re.Pattern[str]:
    return re.compile(f"{word_character()}+(?:['’]{word_character()}+)*")


def _each_word(change: _Step) -> _Step:
    return functools.partial(_word().sub, lambda match: change(match[0]))


def _replacer(table: Mapping[str, str]) -> _Step:
    if not isinstance(table, Mapping) or not all(
        isinstance(wrong, str) and wrong.strip() and isinstance(right, str)
        for wrong, right in table.items()
    ):
        raise ValueError("misspellings must map each wrong spelling to the right one, as strings")
    table = {_key(_compose(wrong)): right for wrong, right in table.items()}
    # Single words are looked up, so that a long table costs no more than a short one.
    phrases = sorted((key for key in table if not _word().fullmatch(key)), key=len, reverse=True)
    pattern = _word().pattern
    if phrases:
        choices = "|".join(re.escape(phrase).replace("'", "['’]") for phrase in phrases)
        pattern = f"(?i:{choices})(?!{word_character()})|{pattern}"

    def replace(match: re.Match[str]) -> str:
        right = table.get(_key(match[0]))
        if right is None:
            return match[0]
        return right[:1].upper() + right[1:] if match[0][0].isupper() else right

    return functools.partial(re.compile(pattern).sub, replace)


def _contraction_expander(language: str) -> _Step:
    if language != "en":
        raise ValueError(f"contractions can be expanded in English only, not in {language!r}")
    table = require("contractions", "clean", "Expanding contractions").contractions_dict
    # The table also holds slang and abbreviations, which are left out: some are ordinary words.
    return _replacer({short: full for short, full in table.items() if _CONTRACTED.search(short)})


def _stop_words(language: str) -> Collection[str]:
    if language == "en":
        return frozenset(ENGLISH_STOP_WORDS)
    lists = require("stopwordsiso", "clean", "Dropping stop words in other languages than English")
    if not lists.has_lang(language):
        raise ValueError(_no_language("stop words", language))
    return frozenset(lists.stopwords(language))


def _word_dropper(words: object) -> _Step:
    if (
        isinstance(words, str)
        or not isinstance(words, Collection)
        or not all(isinstance(word, str) for word in words)
    ):
        raise ValueError("stop_words must be True, False or a list of words")
    dropped = {_key(_compose(word)) for word in words}
    return _each_word(lambda word: "" if _key(word) in dropped else word)


def _lemmatizer(language: str) -> _Step:
    simplemma = require("simplemma", "clean", "Lemmatising")
    lemma = functools.partial(simplemma.lemmatize, lang=language)
    try:
        lemma("probe")
    except ValueError:
        raise ValueError(_no_language("lemmas", language)) from None
    return lemma


def _stemmer(language: str) -> _Step:
    try:
        stemmer = require("Stemmer", "clean", "Stemming").Stemmer(language)
    except (KeyError, UnicodeError):
        raise ValueError(_no_language("stems", language)) from None
    return lambda word: stemmer.stemWord(_key(word))


def _no_language(what: str, language: str) -> str:
    return f"there are no {what} for the language {language!r}; give a code such as en, de or fr"


def _blank_punctuation(match: re.Match[str]) -> str:
    return " " if unicodedata.category(match[0])[0] == "P" else match[0]
