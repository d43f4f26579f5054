"""What ``classify`` and ``fit`` share: choosing the method, and fitting it."""

import inspect
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastncd.cli.flags import flag_of
from fastncd.cli.options import VECTORS, CleaningFlags, SearchFlags
from fastncd.cli.parsing import FlagGroup, option, switch
from fastncd.cli.terminal import note, progress_bar
from fastncd.methods import METHODS, METHODS_IN_WORDS, OptionError, find_method, make_method

if TYPE_CHECKING:
    from fastncd.io.tables import Table


@dataclass(frozen=True)
class MethodFlags(FlagGroup):
    """Which classifier to use."""

    method: str | None = option(
        "NAME",
        f"{METHODS_IN_WORDS}.  [default: mixture, or ncd if an option for neighbours "
        "such as -k is given]",
    )
    compact: bool = switch("Prune the mixture to under 10 MB.")
    vectors: Path | None = VECTORS
    param: list[str] | None = option(
        "NAME=NUMBER", "A setting of the method, such as C=3. Repeatable."
    )

    def given(self) -> dict[str, Any]:
        options = super().given()
        if not self.compact:
            del options["compact"]
        for setting in options.pop("param", ()):
            name, _, value = setting.partition("=")
            try:
                options[name.strip()] = int(value) if value.isdecimal() else float(value)
            except ValueError:
                raise ValueError(f"--param takes NAME=NUMBER, not {setting!r}") from None
        return options

    def build(
        self,
        cleaning: CleaningFlags,
        search: SearchFlags,
        *groups: FlagGroup,
        neighbors: bool = False,
    ) -> tuple[str, Any]:
        """The method's name and its unfitted estimator, with the options given in `groups`.

        `neighbors` says whether the output is to list each text's neighbours.
        """
        options = {
            name: value
            for group in (self, search, *groups)
            for name, value in group.given().items()
        }
        chosen, implied_by = options.pop("method", None), None
        if chosen is None:
            implied_by = next(filter(_implies_ncd, options), "neighbors" if neighbors else None)
            chosen = "ncd" if implied_by else "mixture"
        try:
            model = make_method(chosen, clean=cleaning.cleaner(), **options)
        except OptionError as error:
            if implied_by is None:
                raise
            raise ValueError(
                f"{flag_of(error.option)} does not apply to ncd, the method that "
                f"{flag_of(implied_by)} implies"
            ) from None
        search.check(model)
        remark = f"implied by {flag_of(implied_by)}" if implied_by else "compact" * self.compact
        return find_method(chosen).name + f" ({remark})" * bool(remark), model


def _implies_ncd(option: str) -> bool:
    # Every method accepts a seed, if only to ignore it, so a seed does not imply any method.
    only_ncd = METHODS["ncd"].accepts(option) and not METHODS["mixture"].accepts(option)
    return only_ncd and option != "random_state"


def fit(name: str, model: Any, table: "Table") -> None:
    """Fit `model` behind a progress bar, and say which method it is and what it chose."""
    from fastncd._base.pipelines import final_step, is_multilabel

    final = final_step(model)
    keyword = "progress" if final is model else f"{model.steps[-1][0]}__progress"
    reports = "progress" in inspect.signature(final.fit).parameters
    with progress_bar(f"Fitting {name}") as update:
        model.fit(table.texts, table.labels, **{keyword: update} if reports else {})
    k = f", k={final.n_neighbors_}" if hasattr(final, "vote") else ""
    classes = "with {:,} labels" if is_multilabel(model) else "in {:,} classes"
    note(f"Fitted {name} on {len(table):,} texts {classes.format(len(final.classes_))}{k}.")
    if (cost := getattr(final, "pruning_cost_", None)) is not None:
        note(f"Pruning cost {max(100 * cost, 0):.1f} points of accuracy on held-out rows.")


def model_digest(name: str, model: Any, table: "Table", *files: Path | None) -> str:
    """A digest of all that decides what `model` predicts once it is fitted on `table`."""
    from fastncd.batch.job import digest_texts
    from fastncd.io.tables import digest_files

    # Estimators and paths are left out, because the digest has their parameters and contents.
    options = {
        name: value
        for name, value in model.get_params().items()
        if not name.endswith(("n_jobs", "steps")) and not hasattr(value, "get_params")
    }
    settings = name, options, digest_files(filter(None, files)), table.rows, table.labels
    return digest_texts(table.texts, settings)
