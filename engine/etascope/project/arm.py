"""An arm: who, what they take, and what changes for them."""

import hashlib
import pickle
from collections.abc import Hashable
from dataclasses import dataclass, fields, replace
from functools import cached_property

from etascope.dosing.regimen import Regimen
from etascope.population.design import Population, Step
from etascope.project.reading.overrides import Override


@dataclass(frozen=True, eq=False)
class Arm:
    """Every analysis takes arms. Those with the same population are the same people."""

    index: int  # Among the project's regimens. It chooses the arm's colour.
    id: int  # It is saved, and keys the arm's own draws in a data set.
    name: str
    population: Population
    regimen: Regimen
    planned: Regimen  # The regimen before single doses were moved, changed or skipped.
    has_cycles: bool = False
    overrides: tuple[Override, ...] = ()  # Parameters and covariates that differ throughout.
    changes: tuple[Step, ...] = ()  # Covariates that change at some time.

    @cached_property
    def people(self) -> bytes:
        """A digest of the population, by which arms and cached results are matched."""
        content = [getattr(self.population, each.name) for each in fields(self.population)]
        return hashlib.blake2b(pickle.dumps(content), digest_size=16).digest()

    @property
    def conditions(self) -> Hashable:
        """All that decides a result in this arm, besides its doses."""
        return self.people, self.overrides, self.changes

    def taking(self, regimen: Regimen) -> "Arm":
        """The same people under the same conditions, on other doses."""
        return replace(self, regimen=regimen, planned=regimen)
