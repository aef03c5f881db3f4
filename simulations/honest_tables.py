"""Public tables that hold no known leak: the benchmarks', and easy, small or odd ones besides."""

from dataclasses import dataclass
from functools import cache

from sklearn import datasets

from benchmarks.tables import NOT_TUNED_ON, TUNED_ON, PublicTable


@dataclass(frozen=True)
class _Bundled:
    """One of scikit-learn's."""

    name: str

    def load(self):
        features, target = getattr(datasets, f"load_{self.name}")(return_X_y=True, as_frame=True)
        return features, target.to_numpy()


@dataclass(frozen=True)
class _TwoClasses:
    """An easier task: two of a table's classes, by their codes."""

    table: PublicTable | _Bundled
    codes: tuple[int, int]

    @property
    def name(self):
        return f"{self.table.name}, classes {self.codes[0]} and {self.codes[1]}"

    def load(self):
        features, target = self.table.load()
        kept = (target == self.codes[0]) | (target == self.codes[1])
        return features[kept].reset_index(drop=True), (target[kept] == self.codes[1]) * 1


_PENGUINS = PublicTable("palmerpenguins/penguins", "species")

# The checks' constants were set on these, and are reported on the others.
SET_ON = (
    *TUNED_ON,
    _Bundled("breast_cancer"),
    _Bundled("iris"),
    _PENGUINS,
    _TwoClasses(_PENGUINS, (0, 2)),
    _TwoClasses(_PENGUINS, (1, 2)),
    PublicTable("dslabs/olive", "region", ("area",)),
    PublicTable("MASS/biopsy", "class", ("ID",)),
    PublicTable("MASS/shuttle", "use"),
    PublicTable("MASS/Pima.te", "type"),
    PublicTable("ISLR/Default", "default"),
    PublicTable("DAAG/nassCDS", "dead", ("injSeverity", "caseid", "weight")),
)
REPORTED_ON = (
    *NOT_TUNED_ON,
    _Bundled("wine"),
    _Bundled("digits"),
    _TwoClasses(_Bundled("wine"), (0, 2)),
    _TwoClasses(_Bundled("iris"), (1, 2)),
    PublicTable("dslabs/olive", "area", ("region",)),
    PublicTable("MASS/fgl", "type"),
    PublicTable("MASS/crabs", "sp", ("index",)),
    PublicTable("DAAG/ais", "sex"),
    PublicTable("ISLR/College", "Private"),
    PublicTable("ISLR/Auto", "origin", ("name",)),
    PublicTable("openintro/bdims", "sex"),
    PublicTable("modeldata/ad_data", "Class"),
    PublicTable("modeldata/pd_speech", "class"),
    PublicTable("carData/Arrests", "released"),
    PublicTable("carData/Mroz", "lfp", ("lwg",)),
    PublicTable("AER/CollegeDistance", "income"),
    PublicTable("AER/NMES1988", "insurance"),
    PublicTable("ISLR/Wage", "health_ins"),
    PublicTable("DAAG/frogs", "pres.abs"),
    PublicTable("mlmRev/Contraception", "use", ("woman",)),
)
_BY_NAME = {table.name: table for table in (*SET_ON, *REPORTED_ON)}


@cache
def load(name):
    """The features as a pandas frame, and the classes as codes."""
    return _BY_NAME[name].load()
