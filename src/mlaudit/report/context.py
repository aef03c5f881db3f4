"""A record in one language and medium, with the lookups and phrases that all sections share."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from mlaudit.core.counts import Cells, Confusion
from mlaudit.messages import InputError, Message, catalog
from mlaudit.report import text
from mlaudit.report.blocks import FindingText, TableCell
from mlaudit.report.charts.shapes import Chart, LineStyle, line_styles
from mlaudit.report.trend import trend

if TYPE_CHECKING:
    from mlaudit.audit.record import Part, Record, SampleResult
    from mlaudit.core.records import Estimate, Finding, Source
    from mlaudit.stats.results import Comparison

SomeChart = TypeVar("SomeChart", bound=Chart)
NOTHING = TableCell("–")
Medium = Literal["html", "markdown", "terminal"]
_BARE = re.compile(r"[-\d.]+|.|yes|no|true|false", re.IGNORECASE)
# A clear lead has a p-value well under the limit, and takes away this share of the rival's error.
_CLEAR_SHARE_OF_ALPHA, _CLEAR_GAIN = 0.2, 0.03


class BinaryCounts(NamedTuple):
    """A binary confusion matrix, read row by row."""

    tn: float
    fp: float
    fn: float
    tp: float

    @classmethod
    def of(cls, part: Part) -> BinaryCounts:
        return cls(*part.confusion[0], *part.confusion[1])


@dataclass(frozen=True)
class ReportContext:
    record: Record
    lang: str
    medium: Medium = "html"
    only: str | None = None
    """The one model to draw, when the caller names it."""
    keywords: bool = False
    """The reader is in Python, whatever the run took, so flags are spelt as keywords."""

    def say(self, key: str, /, **values: Any) -> str:
        return self.render(Message(key, **values))

    def words(self, finding: Finding, part: Literal["title", "text", "remedy"]) -> str:
        return self.render(finding.words(part))

    def render(self, message: Message) -> str:
        keywords = self.keywords or self.from_python
        return message.render(self.lang, keywords=keywords, names=self._short_names)

    def model_name(self, name: str) -> str:
        """What the reader calls a model. ``say`` does this itself for fields such as ``model``."""
        return self._built_in_names.get(name, name)

    def short_name(self, name: str, most: int = text.LONGEST_NAME) -> str:
        """For charts and tables: short enough to fit, and never like another model's."""
        return (self._short_names if most == text.LONGEST_NAME else self._shortened(most))[name]

    @cached_property
    def _short_names(self) -> dict[str, str]:
        return self._shortened(text.LONGEST_NAME)

    def _shortened(self, most: int) -> dict[str, str]:
        models = self.record.models
        return dict(zip(models, text.shorten_all(map(self.model_name, models), most), strict=True))

    @cached_property
    def _built_in_names(self) -> dict[str, str]:
        """Of the models that were asked for by a built-in name. The user's own names stay."""
        options, words = self.record.run.options, catalog(self.lang)
        asked = options.get("model", list(self.record.models))
        if self.record.design.kind == "scores" or "models" in options.get("objects", ()):
            asked = options.get("built_in", [])
        names = {
            name: words.get(f"built_in.{name}", name)
            for name, model in self.record.models.items()
            if model.baseline or name in ([asked] if isinstance(asked, str) else asked)
        }
        # The user may have given the translation to another model.
        return {name: shown for name, shown in names.items() if shown not in self.record.models}

    def join(self, *sentences: str) -> str:
        """Sentences as a paragraph, without the empty ones."""
        return self.say("report.sentence_gap").join(filter(None, sentences))

    def left_out(self, shown: int, total: int) -> str:
        """A caption for a list that was cut short, or else nothing."""
        return self.say("chart.left_out", shown=shown, total=total) if shown < total else ""

    def labelled(self, label: str, words: str) -> str:
        return self.say("report.labelled", label=label, text=words)

    @cached_property
    def from_python(self) -> bool:
        """The run took Python objects, so no command line can repeat it."""
        return "objects" in self.record.run.options

    @property
    def status(self) -> str:
        """The verdict's status. Audits saved by 0.1.0 may call a leader without skill a winner."""
        verdict = self.record.verdict
        if self.inverted and verdict.status != "untrusted":
            return "inverted"
        stands = verdict.status == "untrusted" or verdict.best in verdict.skilled
        return verdict.status if stands else "no_skill"

    @cached_property
    def drop(self) -> Finding | None:
        """The best model's fall from the reference."""
        drops = (finding for finding in self.record.findings if finding.code == "sample_drop")
        return next((f for f in drops if f.models == [self.record.verdict.best]), None)

    @cached_property
    def badge(self) -> str:
        """The status, or what qualifies it: the latest samples, a leak, the costs, a slim lead."""
        if self.status not in ("single", "winner", "tie"):
            return self.status
        if (found := trend(self.record)) not in (None, "recovered"):
            return str(found)
        if self.alerts:
            return "possible_leak"
        if any(finding.code == "no_saving" for finding in self.record.findings):
            return "no_gain"
        rivals = (lead for name, lead in self.leads.items() if name in self.contenders)
        return "slim" if any(map(self.doubt_of, rivals)) else self.status

    @cached_property
    def leads(self) -> dict[str, Comparison]:
        """The comparisons that the verdict rests on, by rival."""
        verdict = self.record.verdict
        deciding = verdict.best, verdict.basis, verdict.metric
        return {c.b: c for c in self.record.comparisons if (c.a, c.part, c.metric) == deciding}

    def doubt_of(self, lead: Comparison) -> Literal["marginal", "small"] | None:
        """Why a winner's lead is not a clear one."""
        if self.status != "winner":
            return None
        if lead.p_value > _CLEAR_SHARE_OF_ALPHA * (1 - self.record.run.level):
            return "marginal"
        metric, rival = (
            self.record.metrics[lead.metric],
            self.ranked[lead.b].metrics[lead.metric].value,
        )
        error = metric.highest - rival if metric.higher_is_better else rival
        error = error if math.isfinite(error) else rival
        return "small" if abs(lead.difference.value) < _CLEAR_GAIN * abs(error) else None

    @cached_property
    def inverted(self) -> list[Finding]:
        """Of scores that came from elsewhere. Until those are turned round, no ranking stands."""
        given = self.record.design.kind == "scores"
        return [f for f in self.record.findings if f.code == "inverted_scores" and given]

    @property
    def sources(self) -> list[Source]:
        """Each table that was read, followed by those that were joined to it."""
        return [each for main in self.record.sources for each in (main, *(main.joined or ()))]

    @property
    def reference(self) -> SampleResult:
        assert self.record.reference is not None
        return self.record.reference

    @property
    def skill_metric(self) -> str:
        return self.skill_metric_of(self.model)

    def skill_metric_of(self, model: str) -> str:
        lacking = self.quoted[model].metrics["roc_auc"].reason == "needs_scores"
        return "balanced_accuracy" if lacking else "roc_auc"

    @property
    def binary(self) -> bool:
        return self.record.task.binary

    @property
    def chosen_metric(self) -> list[str]:
        """A list of the deciding metric if the user chose it, and else an empty one."""
        verdict = self.record.verdict
        return [verdict.metric] * (verdict.metric_reason in ("asked", "costs"))

    @property
    def weighted(self) -> bool:
        return self.record.design.weight is not None

    @property
    def weights_caption(self) -> str:
        return self.say("chart.confusion.weighted") if self.weighted else ""

    @property
    def size_header(self) -> str:
        return self.say("report.weight" if self.weighted else "report.size")

    def as_counted(self, figure: str) -> str:
        """A count or share, marked if it is of weights rather than rows."""
        return self.say("report.by_weight", figure=figure) if self.weighted else figure

    @property
    def level(self) -> str:
        return f"{self.record.run.level * 100:g}%"

    @property
    def model(self) -> str:
        """The model that single-model figures describe."""
        return self.record.verdict.best if self.only is None else self.only

    @cached_property
    def quoted(self) -> dict[str, Part]:
        """Each working model's figures to quote, best first."""
        parts = {name: self.record.models[name].reported for name in self.record.verdict.ranking}
        return {name: part for name, part in parts.items() if part}

    @cached_property
    def ranked(self) -> dict[str, Part]:
        """Each working model's figures on the part that ranked them, best first."""
        basis = self.record.verdict.basis
        return {name: self.record.models[name].parts[basis] for name in self.quoted}

    @cached_property
    def contenders(self) -> dict[str, Part]:
        """``quoted`` without the baseline, which charts show as a line for guessing."""
        if self.only is not None:
            return {self.only: self.part}
        models = self.record.models
        real = {name: part for name, part in self.quoted.items() if not models[name].baseline}
        return real or self.quoted

    @property
    def part(self) -> Part:
        return self.quoted[self.model]

    @cached_property
    def cells(self) -> Cells:
        """Kept, since ``Part`` finds them anew each time, in a matrix of up to a million cells."""
        return self.part.cells

    @property
    def counts(self) -> Confusion:
        return Confusion.from_cells(self.cells)

    @cached_property
    def sizes(self) -> list[float]:
        """The quoted rows of each true class, or of each label."""
        return self.part.sizes if self.record.task.multilabel else self.cells.sizes.tolist()

    def counts_at_threshold(self, model: str) -> BinaryCounts | None:
        """What the printed threshold gives on the quoted rows, if they also chose it.

        The part's own ``confusion`` is then cross-fitted, and is what to expect on new rows.
        """
        threshold, cuts = self.record.models[model].threshold, self.quoted[model].cuts
        cross_fitted = threshold is not None and threshold.chosen_on == "cross_fitted"
        if not cross_fitted or cuts is None or cuts.chosen is None:
            return None
        tp, fp = cuts.tp[cuts.chosen], cuts.fp[cuts.chosen]
        return BinaryCounts(cuts.fp[-1] - fp, fp, cuts.tp[-1] - tp, tp)

    @property
    def shown_threshold(self) -> float:
        """The model's number; or 0.5, if its own ``predict`` flags just the rows from there up."""
        threshold, cuts = self.record.models[self.model].threshold, self.part.cuts
        if threshold is None:
            return math.nan
        if (
            threshold.rule == "predict"
            and threshold.scale == "probability"
            and cuts
            and cuts.chosen
        ):
            flagged, cleared, *_ = *cuts.thresholds[cuts.chosen :], 0
            return 0.5 if cleared < 0.5 <= flagged else math.nan
        return threshold.value

    @property
    def cross_fitted(self) -> str:
        """A caption for figures that are to be expected, rather than the printed threshold's."""
        thresholds = (self.record.models[name].threshold for name in self.contenders)
        learned = any(each and each.chosen_on == "cross_fitted" for each in thresholds)
        return self.say("verdict.chosen_on.figures") if learned else ""

    @property
    def on_folds(self) -> bool:
        """The quoted figures come from the folds."""
        return bool(self.part.folds)

    @property
    def held_out(self) -> list[str]:
        """The names of the parts that had no say in the ranking."""
        return self.record.part_names[1:]

    @property
    def rows(self) -> str:
        """The rows behind the quoted figures, as a noun phrase."""
        design = self.record.design
        if design.judged:
            facts = {"rows": self.part.rows, "reference": design.reference}
            return self.say(f"samples.rows.{design.judged}", **facts)
        if design.kind == "scores":
            return self.say("report.given_rows", rows=self.part.rows)
        return self.say(f"part.{self.record.part_names[-1]}.rows", rows=self.part.rows)

    @property
    def prevalence(self) -> float:
        negatives, positives = self.sizes
        return positives / (positives + negatives)

    def chance(self, metric: str, part: Part) -> float | None:
        """What guessing scores, for the metrics where that is one number."""
        chance = self.record.metrics[metric].chance
        drifting = any(finding.variant == "drift" for finding in self.record.findings)
        if drifting and part.metrics[metric].pooled:
            return None
        if chance and part.label_counts:
            each = [(tn + fp, fn + tp) for tn, fp, fn, tp in part.label_counts]
            return fmean(map(chance, filter(all, each)))
        return chance(part.sizes) if chance else None

    @cached_property
    def classes(self) -> list[str]:
        return text.shorten_all(map(str, self.record.task.classes))

    @cached_property
    def styles(self) -> dict[str, LineStyle]:
        return line_styles(self.record)

    @property
    def positive(self) -> str:
        """The positive class, with its column where it is a bare number or answer."""
        target, label = self.record.task.target, self.classes[1]
        return f"{target} = {label}" if target and _BARE.fullmatch(label) else label

    def metric(self, key: str) -> str:
        """A metric's name, fit for a heading."""
        return text.sentence_case(self.say(f"metric.{key}.name"))

    def cell(self, estimate: Estimate, *, signed: bool = False, places: int = 0) -> TableCell:
        if math.isnan(estimate.value):
            return TableCell(self.say("word.undefined"))
        places = places or text.decimals(estimate.value, estimate.low, estimate.high)
        value, low, high = (
            text.number(end, places, signed=signed)
            for end in (estimate.value, estimate.low, estimate.high)
        )
        if math.isnan(estimate.low) or math.isnan(estimate.high):
            return TableCell(value)
        return TableCell(value, self.span(low, high))

    def figure(self, key: str, estimate: Estimate) -> TableCell:
        """For a table of many figures: rates as percentages, and the others to three places."""
        is_rate = self.record.metrics[key].trials is not None
        return self.percentage(estimate, places=1) if is_rate else self.cell(estimate, places=3)

    def percentage(self, estimate: Estimate, places: int = 0) -> TableCell:
        """With more ``places`` where the rate would otherwise be rounded to all or none."""
        ends = estimate.value, estimate.low, estimate.high
        places = text.decimals(*ends, least=places + 2) - 2
        value, low, high = (f"{end:.{places}%}" for end in ends)
        return TableCell(value, self.span(low, high) if estimate.low < estimate.high else "")

    def marked(self, cell: TableCell, mark: str) -> TableCell:
        return cell._replace(text=self.say(f"report.mark.{mark}", figure=cell.text), strong=True)

    def span(self, low: str, high: str) -> str:
        return self.say("report.range", low=low, high=high)

    def inline(self, cell: TableCell) -> str:
        """A cell as running text."""
        if not cell.detail:
            return cell.text
        return self.say("report.aside", text=cell.text, detail=cell.detail)

    @cached_property
    def findings(self) -> list[FindingText]:
        return [
            FindingText(
                finding.severity,
                self.say(f"report.severity.{finding.severity}"),
                *(self.words(finding, part) for part in ("title", "text", "remedy")),
            )
            for finding in self.record.findings
        ]

    @cached_property
    def alerts(self) -> list[FindingText]:
        """The findings to read before any figure."""
        pairs = zip(self.record.findings, self.findings, strict=True)
        return [words for finding, words in pairs if finding.comes_first]

    @property
    def warnings(self) -> list[FindingText]:
        """Those that are not among the alerts."""
        return [f for f in self.findings if f.severity == "warning" and f not in self.alerts]


def available(
    report: ReportContext, *charts: Callable[[ReportContext], SomeChart]
) -> list[SomeChart]:
    """Those of the charts that this audit has the data for."""
    built = []
    for chart in charts:
        with suppress(InputError):
            built.append(chart(report))
    return built
