"""A recipe's search space, and the choice of the next point in it."""

from collections.abc import Mapping, Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState, create_trial

from semcomp.config import Config, checked
from semcomp.errors import UserError, unknown
from semcomp_platform.recipes.effects import search_entries
from semcomp_platform.recipes.schema import Recipe
from semcomp_platform.sweeps.ledger import Trial

RANDOM_TRIALS = 5
"""How many trials must have ended before their scores guide the next."""

_SECTIONS = ("words.", "encoder.", "task.", "train.")
_DRAWS = 200


class _Range(Config):
    low: float
    high: float
    log: bool = False


class Space:
    """Each setting has a list of choices or a range. Every choice, and both ends, are checked against the recipe."""

    def __init__(self, recipe: Recipe) -> None:
        self.given = {key: value for key, value in dict(search_entries(recipe.search)).items() if value is not None}
        if not self.given:
            raise UserError("The recipe has no search space; add one such as 'search: {train.batch_size: [16, 64]}'.")
        self.seed = recipe.train.seed
        self.choices: dict[str, list[Any]] = {}
        self.distributions = {key: self._distribution(recipe, key, value) for key, value in self.given.items()}

    def _distribution(self, recipe: Recipe, key: str, value: Any) -> BaseDistribution:
        if not key.startswith(_SECTIONS) or key.endswith(".name") or key in ("train.seed", "train.metric"):
            raise UserError(
                f"A sweep cannot vary {key!r}: its trials share their data, parts, seeds and metric; sweep the "
                "settings of words, encoder, task and train."
            )
        if key not in recipe.settings():
            raise unknown("setting to search", key, [name for name in recipe.settings() if name.startswith(_SECTIONS)])
        if isinstance(value, list) and value:
            self.choices[key] = [recipe.changed({key: choice}).settings()[key] for choice in value]
            return CategoricalDistribution(range(len(value)))
        if not isinstance(value, Mapping):
            raise UserError(f"search.{key} is neither choices nor a range; write [1, 2] or {{low: 1, high: 2}}.")
        ends = checked(_Range, value, f"search.{key}")
        low, high = (recipe.changed({key: end}).settings()[key] for end in (ends.low, ends.high))
        if low >= high or (ends.log and low <= 0):
            raise UserError(f"search.{key} is no range; put low under high and, with log, above 0.")
        return (IntDistribution if isinstance(low, int) else FloatDistribution)(low, high, log=ends.log)

    def next(self, trials: Sequence[Trial]) -> dict[str, Any] | None:
        """Settings that none of `trials` has had, or None if there are no more. They follow from `trials` alone."""
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        seed = hash((self.seed, len(trials))) % 2**32
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.add_trials([self._as_optuna_trial(trial) for trial in trials if trial.status != "running"])
        at_random = optuna.samplers.RandomSampler(seed)
        for _ in range(_DRAWS):
            drawn = study.ask(self.distributions).params
            settings = {key: self._value(key, drawn[key]) for key in self.distributions}
            if all(settings != trial.settings for trial in trials):
                return settings
            study.sampler = at_random
        return None

    def _value(self, key: str, drawn: Any) -> Any:
        if key in self.choices:
            return self.choices[key][drawn]
        kind: Any = self.distributions[key]
        return min(max(float(f"{drawn:.3g}"), kind.low), kind.high) if isinstance(drawn, float) else drawn

    def _as_optuna_trial(self, trial: Trial) -> optuna.trial.FrozenTrial:
        """One that failed counts as stopped at once, so that later trials keep away from it."""
        params = {k: self.choices[k].index(v) if k in self.choices else v for k, v in trial.settings.items()}
        known: dict[str, Any] = {"params": params, "distributions": self.distributions}
        if trial.status == "finished":
            return create_trial(value=trial.score, **known)
        scores = dict(enumerate(trial.scores)) if trial.status == "stopped" else {}
        return create_trial(state=TrialState.PRUNED, intermediate_values=scores, **known)
