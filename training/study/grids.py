"""Tables and figures of regimes over growing amounts of gold."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from training.evaluation.document import Picture, Table
from training.evaluation.figures import amounts_figure
from training.evaluation.scoring import Estimate, Evaluation, Pair, Scores, name_of
from training.evaluation.tables import shown, shown_mean

UNIT = "Gold reports"


@dataclass(frozen=True)
class Grid:
    # For each regime and amount, the model's name. A regime that needs no gold has one model.
    models: Mapping[str, Mapping[int, str]]

    def against(self, base: str) -> dict[str, dict[int, Pair]]:
        """Each later regime, paired with this one at the same amount."""
        later = list(self.models)[list(self.models).index(base) + 1 :]
        return {
            regime: {amount: (name, self.models[base][amount]) for amount, name in own.items()}
            for regime, own in self.models.items()
            if regime in later
        }

    def against_all_gold(self) -> dict[str, dict[int, Pair]]:
        """Each smaller amount, paired with the largest of its own regime."""
        return {
            regime: {
                amount: (name, own[max(own)]) for amount, name in own.items() if amount < max(own)
            }
            for regime, own in self.models.items()
            if len(set(own.values())) > 1
        }

    def comparisons(self, *bases: str) -> dict[str, dict[str, dict[int, Pair]]]:
        named = {f"minus {base}": self.against(base) for base in bases if base in self.models}
        named["minus the same regime with all gold"] = self.against_all_gold()
        return {title: pairs for title, pairs in named.items() if pairs}

    def pairs(self, *bases: str) -> list[Pair]:
        found = (
            pair
            for regimes in self.comparisons(*bases).values()
            for own in regimes.values()
            for pair in own.values()
        )
        return list(dict.fromkeys(found))

    def table(self, evaluation: Evaluation, measure: str, name: str | None = None) -> Table:
        """Of one class, or of the mean."""
        title = f"{measure}, {name or 'mean'}"
        return _table(title, self.models, evaluation.models, measure, name, is_difference=False)

    def difference_tables(
        self, evaluation: Evaluation, measure: str, *bases: str
    ) -> Iterator[Table]:
        for title, regimes in self.comparisons(*bases).items():
            names = {r: {a: name_of(pair) for a, pair in own.items()} for r, own in regimes.items()}
            scores = evaluation.differences
            yield _table(
                f"{measure}, mean, {title}", names, scores, measure, None, is_difference=True
            )

    def figures(
        self, evaluation: Evaluation, measure: str, name: str | None = None
    ) -> list[Picture]:
        """One figure, or none if no model has the score."""
        lines: dict[str, dict[int, Estimate]] = {}
        for regime, own in self.models.items():
            for amount, model in own.items():
                scores = evaluation.models.get(model, {}).get(measure)
                if scores and (estimate := scores.classes[name] if name else scores.mean):
                    lines.setdefault(regime, {})[amount] = estimate
        return [amounts_figure(f"{measure}, {name or 'mean'}", UNIT, lines)] if lines else []


def _table(
    title: str,
    models: Mapping[str, Mapping[int, str]],
    scores: Mapping[str, Mapping[str, Scores]],
    measure: str,
    name: str | None,
    is_difference: bool,
) -> Table:
    def cell(model: str) -> str:
        if model not in scores:
            return "not trained"
        own = scores[model][measure]
        return shown(own.classes[name], is_difference) if name else shown_mean(own, is_difference)

    amounts = next(iter(models.values()))
    rows = [[f"{amount:,}", *(cell(own[amount]) for own in models.values())] for amount in amounts]
    return Table(title, [UNIT, *models], rows)
