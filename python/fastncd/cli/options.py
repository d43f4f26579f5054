"""The options about models and distances that several commands share.

A command takes a whole group by annotating one parameter with the group's class.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastncd._native import COMPRESSORS, ENGINES, INDEXABLE, METRICS, ORDERS
from fastncd.cli.flags import flag_of
from fastncd.cli.parsing import FlagGroup, argument, option
from fastncd.cli.terminal import progress_bar

if TYPE_CHECKING:
    from fastncd._base.texts import Texts
    from fastncd.distance.corpus import Corpus
    from fastncd.distance.options import DistanceOptions
    from fastncd.io.model_file import Saved

MODEL = argument("MODEL", "A file that fit wrote.")
JOBS = option("N", "Threads to use.  [default: every core]", "--jobs", "-j", common=True)
CANDIDATES = option(
    "N",
    "Texts that the index measures for a query: more is slower and misses fewer.  "
    "[default: adapts to each query]",
)
VECTORS = option("FILE", "GloVe or word2vec file for the vectors-* methods.")


@dataclass(frozen=True)
class DistanceFlags(FlagGroup):
    """The distance between two texts (among the methods, only ncd and lz77 have one)."""

    compressor: str | None = option(
        "NAME",
        f"One of {', '.join(COMPRESSORS)}. auto is gzip without its limit of 32 kB, and "
        "lz77 is faster and usually more accurate.  [default: auto]",
    )
    level: int | None = option("N", "Compression level.")
    metric: str | None = option("NAME", f"One of {', '.join(METRICS)}.  [default: ncd]")
    separator: str | None = option(
        "TEXT", "What joins the two texts of a pair.  [default: a space]"
    )
    order: str | None = option("NAME", f"One of {', '.join(ORDERS)}.  [default: query-first]")
    engine: str | None = option(
        "NAME",
        f"One of {', '.join(ENGINES)}. All give the same numbers; flate2 bypasses the "
        "kernel.  [default: auto]",
    )
    n_jobs: int | None = JOBS

    def corpus(self, texts: "Texts", **search: Any) -> "Corpus":
        """`texts`, prepared for measuring with these options."""
        from fastncd.distance.corpus import Corpus
        from fastncd.distance.options import DistanceOptions

        options = self.given() | search
        n_jobs = options.pop("n_jobs", -1)
        return Corpus(texts, DistanceOptions(**options), n_jobs=n_jobs)


@dataclass(frozen=True)
class Lz77Flags(DistanceFlags):
    """The distance between two texts.

    The default compressor is lz77, since gzip's distance between short texts depends more on their
    lengths than on their words.
    """

    compressor: str | None = option(
        "NAME",
        f"One of {', '.join(COMPRESSORS)}. auto is gzip without its limit of 32 kB.  "
        "[default: lz77, or auto with --level]",
    )

    def given(self) -> dict[str, Any]:
        return {"compressor": "lz77" if self.level is None else "auto"} | super().given()


@dataclass(frozen=True)
class SearchFlags(FlagGroup):
    """Finding neighbours (among the methods, only ncd and lz77 do)."""

    search: str | None = option(
        "NAME",
        "exact, or index: far faster on large sets, but it may miss a neighbour.  [default: exact]",
    )
    candidates: int | None = CANDIDATES

    def check(self, model: Any) -> None:
        """Refuse options that `model` would ignore."""
        from fastncd._base.pipelines import final_step

        parameters = final_step(model).get_params()
        if unused := sorted(self.given().keys() - parameters.keys()):
            raise ValueError(f"{flag_of(unused[0])} applies only to --method ncd or lz77")
        self.check_candidates(parameters.get("search"))

    def check_candidates(self, search: str | None) -> None:
        """Refuse ``--candidates`` if the `search` in effect would ignore it."""
        if self.candidates is not None and search == "exact":
            raise ValueError("--candidates applies to --search index only")


def index_advice(options: "DistanceOptions") -> str | None:
    """What to tell a user whose search with these options is slow."""
    if options.search != "exact":
        return None
    switch = "" if options.compressor in INDEXABLE else " with --compressor lz77"
    return f"--search index{switch} is far faster, and `fastncd recall` shows what it would miss."


def load_model(path: Path, n_jobs: int | None, search: SearchFlags) -> "Saved":
    """Read a model file. The options that are given replace the saved ones."""
    from fastncd._base.arguments import thread_count
    from fastncd.io.model_file import read_model

    # The saved number of threads was for the machine that fitted the model, so it is replaced.
    threads = -1 if n_jobs is None else n_jobs
    thread_count(threads)
    with progress_bar("Loading the model"):
        saved = read_model(path, n_jobs=threads, **search.given())
    search.check(saved.model)
    return saved


@dataclass(frozen=True)
class VotingFlags(FlagGroup):
    """The neighbours' vote (methods ncd and lz77 only)."""

    n_neighbors: str | None = option(
        "N",
        "Neighbours that vote, or auto to choose on the training rows.  [default: auto]",
        "-k",
        "--n-neighbors",
    )
    weights: str | None = option("NAME", "linear, uniform or distance.  [default: linear]")
    tie_break: str | None = option(
        "NAME", "decrement, nearest, distance, prior or random.  [default: decrement]"
    )
    class_weight: str | None = option(
        "NAME", "balanced gives rare classes more weight.", common=True
    )
    random_state: int | None = option(
        "N", "Seed of every random choice.  [default: 0]", "--seed", common=True
    )

    def given(self) -> dict[str, Any]:
        options = super().given()
        if (k := options.get("n_neighbors", "auto")) != "auto":
            if not k.isdecimal() or int(k) < 1:
                raise ValueError(f"-k takes a whole number from 1, or auto, not {k!r}")
            options["n_neighbors"] = int(k)
        return options


@dataclass(frozen=True)
class CleaningFlags(FlagGroup):
    """Cleaning the texts before a method sees them."""

    clean: list[str] | None = option(
        "STEPS",
        "Any of lowercase, accents, punctuation, numbers, contractions, stop-words, stem "
        "and lemmatize, separated by commas.",
    )
    language: str | None = option("CODE", "The language of --clean, such as de.  [default: en]")
    misspellings: Path | None = option("FILE", "Words to correct: two columns, wrong and right.")

    def cleaner(self) -> Any:
        """What `make_method` takes as `clean`."""
        if not (self.clean or self.misspellings):
            if self.language:
                raise ValueError("--language applies to --clean only")
            return None
        from fastncd.io.misspellings import read_misspellings
        from fastncd.preprocessing import cleaner_from_steps

        steps = [step for listed in self.clean or () for step in listed.split(",")]
        table = None if self.misspellings is None else read_misspellings(self.misspellings)
        return cleaner_from_steps(steps, language=self.language, misspellings=table)
