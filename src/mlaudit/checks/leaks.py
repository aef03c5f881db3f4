"""``target_leak`` and ``dominant_column``: columns that give the answer away, or may."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mlaudit.checks.column_scores import TELLING, ColumnScores, of_class
from mlaudit.checks.columns import LIFT
from mlaudit.checks.context import Training, training_check
from mlaudit.checks.suspects import Suspect, find_suspects, has_own_range
from mlaudit.core.records import Finding, Severity

_FAR, _STANDARD_ERRORS = 0.1, 2.5
# A gain that is small because the rest do well still counts if it takes this share of their errors.
_SMALL_LIFT, _ERRORS_TAKEN = 0.02, 0.25
# A few weaker leaks can carry the remaining columns as high as the strongest.
_NEARLY_TELLING, _ALSO_NAMED, _MOST_NEARLY_TELLING = 0.85, 0.9, 3
_RELATED, _CLOSELY_RELATED, _TWINS = 0.3, 0.5, 0.95
_SMALL_TABLE, _FLAWLESS = 400, 0.998
_MOST_TELLING_VALUES = 4
# An honest measurement can reach 0.95 alone, as a card's balance does for default.
_BEYOND_A_MEASUREMENT = 0.97
_DOMINANT, _DOMINANT_LIFTS, _LIFT_OF_SEVERAL, _MOST_DOMINANT = 0.75, (0.09, 0.12), 0.15, 3
# Among so few others, one column is bound to carry much of the score, though not nearly all.
_FEWEST_OTHERS, _NEARLY_ALL = 3, 0.92


class _Gain(NamedTuple):
    """What some columns add to the AUC of the class at ``place``, or to the mean."""

    place: int | None
    together: float
    without: float
    noise: float

    def reaches(self, lift: float, errors: float = 0) -> bool:
        return self.together - self.without >= lift + errors * self.noise


@training_check
def target_leak(training: Training) -> Iterator[Finding]:
    """Also finds a ``dominant_column`` among the rest, so that one run names every suspect."""
    if (scores := training.column_scores) is None:
        return
    ablation, named = _Ablation(training, scores), []
    if judged := ablation.judge(find_suspects(training, scores)):
        named = [suspect.column for suspect in judged[1]]
        yield from _findings(training, scores, *judged)
    # With repeated entities, there are too few independent rows to tell a dominant column.
    blocked = any(finding.severity == "blocking" for finding, _ in training.entities)
    if not blocked and (finding := ablation.dominant_column(named)):
        yield training.unless_allowed(finding)


def _findings(
    training: Training, scores: ColumnScores, severity: Severity, named: list[Suspect], gain: _Gain
) -> Iterator[Finding]:
    def alone(suspect: Suspect) -> float:
        return of_class(scores.aucs[suspect.column], suspect.place)

    if vouched := [each for each in named if each.column in training.features.allowed]:
        columns = [each.column for each in vouched]
        yield Finding("target_leak", "note", columns, [], {"auc": alone(vouched[0])}, "allowed")
    if not (left := [each for each in named if each.column not in training.features.allowed]):
        return
    first, classes = left[0], scores.sample.classes
    evidence = {"column": first.column, "auc": alone(first), "without": gain.without}
    evidence["together"] = gain.together
    one_class = gain.place is not None and len(classes) > 2
    if gain.place is not None:
        evidence["label"] = training.data.classes[classes[gain.place]]
    variant: str | None
    if np.isnan(gain.without):
        variant = "unchecked"
    elif len(named) == 1 and first.kind != "strong":
        variant, evidence = first.kind, evidence | first.evidence
    elif severity == "warning":
        variant = "possible"
    elif len(named) == 1:
        variant = "one_class" if one_class else None
    else:
        variant = "together_for_class" if one_class else "together"
    yield Finding("target_leak", severity, [each.column for each in left], [], evidence, variant)


def _restates(suspects: list[Suspect]) -> bool:
    """Whether one of them is the target itself, under another name."""
    return any(each.one_value and each.perfect and each.place is None for each in suspects)


@dataclass(frozen=True)
class _Ablation:
    """Suspect columns against the remaining ones."""

    training: Training
    scores: ColumnScores

    def judge(self, suspects: list[Suspect]) -> tuple[Severity, list[Suspect], _Gain] | None:
        """The columns to name, and what they add to the score."""
        sample, names = self.scores.sample, self.scores.sample.names
        values = [each for each in suspects if each.kind == "value"]
        if len(values) > max(_MOST_TELLING_VALUES, len(names) / 3):  # as in a key to species
            suspects = [each for each in suspects if each.kind != "value"]
        if not suspects:
            return None
        exact = [each.column for each in suspects if each.exact]
        first = [each for each in suspects if each.exact or not self._measured(each.column, exact)]
        if len(first) == len(names):
            return "warning", first, _Gain(first[0].place, np.nan, np.nan, np.nan)
        if first and self._blocks(first, self.gain(first, 0 if _restates(first) else _SMALL_LIFT)):
            first += [e for e in self._others(_ALSO_NAMED, first) if self._joins(e, first)]
            return "blocking", first, self._shown_gain(first)
        # These are worth a warning however little they add, unless they only mark an easy class.
        records = [e for e in first if e.is_record and (e.kind != "strong" or e.place is None)]
        recorded = any(each.is_record for each in suspects)
        wider = suspects + (self._others(_NEARLY_TELLING, suspects) if recorded else [])
        if len(first) < len(wider) < len(names):
            gain = self.gain(wider)
            easy = sample.trials(gain.place) < _SMALL_TABLE and any(
                self._measured(each.column, exact) for each in wider if not each.exact
            )
            if gain.reaches(_FAR, _STANDARD_ERRORS) and not (easy and records):
                return "warning" if easy else "blocking", wider, gain
        return ("warning", records, self.gain(records, lift=-1)) if records else None

    def gain(self, suspects: list[Suspect], lift: float = _SMALL_LIFT) -> _Gain:
        """For the class that gains most. The forest only confirms a gain of ``lift`` or more."""
        proxy, sample = self.training.proxy_models, self.scores.sample
        columns = [each.column for each in suspects if each.words is None]
        words = {each.column: each.words for each in suspects if each.words is not None}
        alone = np.max([self.scores.aucs[each.column] for each in suspects], axis=0)
        for forest in False, True:
            without = proxy.class_aucs(columns, words, forest=forest)
            together = np.fmax(alone, proxy.class_aucs(forest=forest))
            gains = []
            for place in dict.fromkeys(each.place for each in suspects):
                rest = max(of_class(without, place), 0.5)
                noise = np.sqrt(rest * (1 - rest) / sample.trials(place))
                gains.append(_Gain(place, of_class(together, place), rest, noise))
            best = max(gains, key=lambda gain: gain.together - gain.without - gain.noise)
            if not best.reaches(lift):
                break
        return best

    def _shown_gain(self, suspects: list[Suspect]) -> _Gain:
        """The rest of a text may be mere noise to a quick model, which then does better without."""
        whole = [replace(each, words=None) for each in suspects]
        return max(self.gain(suspects, 0), self.gain(whole, 0), key=lambda gain: gain.without)

    def dominant_column(self, named: list[str]) -> Finding | None:
        """The strongest column, or else the strongest few, which may cover for one another."""
        ranked = [item for item in self.scores.ranked().items() if item[0] not in named]
        strong = [item for item in ranked[:_MOST_DOMINANT] if item[1] >= _DOMINANT]
        for count in range(1, len(strong) + 1):
            if count > 1 and not self._go_together([name for name, _ in strong[:count]]):
                continue
            if finding := self._dominating(dict(strong[:count]), named):
                return finding
        return None

    def _go_together(self, names: list[str]) -> bool:
        """Whether two of them are closely related, on rows enough to tell it from an easy task."""
        sample = self.scores.sample
        related = (sample.correlations(name) for name in names if name not in sample.strings)
        closest = max((own.get(other, 0) for own in related for other in names), default=0)
        return closest >= _CLOSELY_RELATED and len(sample.rows) >= _SMALL_TABLE

    def _dominating(self, strong: dict[str, float], named: list[str]) -> Finding | None:
        """Each must beat all the rest together. Those that differ only in unit go with them."""
        proxy, sample = self.training.proxy_models, self.scores.sample
        (name, alone), weakest = next(iter(strong.items())), min(strong.values())
        twins = (twin for each in strong for twin in self._twins(each) if twin not in named)
        columns = list(dict.fromkeys([*strong, *twins]))
        others = len(sample.names) - len(named) - len(columns)
        nearly_all = len(strong) == 1 and alone >= (_NEARLY_ALL if others else TELLING)
        if not self.scores.sure(weakest) or (others < _FEWEST_OTHERS and not nearly_all):
            return None
        for forest in False, True:
            without = max(float(proxy.class_aucs(named + columns, forest=forest).mean()), 0.5)
            if not weakest > without:
                return None
            together = max(alone, float(proxy.class_aucs(named, forest=forest).mean()))
            noise = np.sqrt(without * (1 - without) / sample.trials())
            # Half of the others' errors, so a little less where they leave little room.
            least = np.clip((1 - without) / 2, *_DOMINANT_LIFTS)
            least = least if len(strong) == 1 else _LIFT_OF_SEVERAL
            if together - without < max(least, _STANDARD_ERRORS * noise):
                return None
        evidence = {"column": name, "auc": alone, "together": together, "without": without}
        return Finding("dominant_column", "warning", columns, [], evidence)

    def _blocks(self, suspects: list[Suspect], gain: _Gain) -> bool:
        kinds = {each.kind for each in suspects}
        if kinds == {"phrase"} and len(suspects) == len(self.scores.sample.names):
            return False
        if any(each.is_record for each in suspects):
            if _restates(suspects) and gain.without < _FLAWLESS:
                return True
            return gain.reaches(np.clip(_ERRORS_TAKEN * (1 - gain.without), _SMALL_LIFT, LIFT))
        if any(each.exact for each in suspects):
            return gain.reaches(LIFT)
        twins = {suspects[0].column, *self._twins(suspects[0].column)}
        one_column = twins.issuperset(each.column for each in suspects)
        alone = of_class(self.scores.aucs[suspects[0].column], suspects[0].place)
        if one_column and alone < _BEYOND_A_MEASUREMENT:
            return False
        return gain.reaches(LIFT if one_column else _FAR, _STANDARD_ERRORS)

    def _joins(self, other: Suspect, leaks: list[Suspect]) -> bool:
        """Whether a strong column is more like the leaks than like the table's measurements."""
        sample, names = self.scores.sample, [each.column for each in leaks]
        if has_own_range(sample, other.column) or not self._measured(other.column, names):
            return True
        related = sample.correlations(other.column)
        return max(related, key=related.__getitem__) in names

    def _others(self, least: float, suspects: list[Suspect]) -> list[Suspect]:
        """The other columns that reach that AUC, unless they are too many to be leaks."""
        place, known = suspects[0].place, {each.column for each in suspects}
        close = [
            Suspect(name, "strong", place)
            for name, auc in self.scores.ranked(place).items()
            if auc >= least and name not in known
        ]
        return close if len(close) <= _MOST_NEARLY_TELLING else []

    def _measured(self, name: str, exact: list[str]) -> bool:
        """Measurements of one thing go together within a class, as a bird's bill and wing do."""
        sample = self.scores.sample
        if name in sample.strings:
            return False
        least = max(_RELATED, np.sqrt((2 * np.log(len(sample.names)) + 9) / len(sample.rows)))
        related = sample.correlations(name)
        unrelated = {*exact, *self._twins(name)}
        return any(size >= least and other not in unrelated for other, size in related.items())

    def _twins(self, name: str) -> list[str]:
        sample = self.scores.sample
        related = {} if name in sample.strings else sample.correlations(name)
        return [other for other, size in related.items() if size >= _TWINS]
