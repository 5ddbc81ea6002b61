"""The named views of a table, and the samples that are fitted in them. docs/choosing.md describes each view."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from rowkin.algorithms.base import Context
from rowkin.algorithms.coreset import affordable_rows, coreset, sensitivities
from rowkin.distances.space import Metric
from rowkin.features.batch import Features
from rowkin.features.encoder import Encoder
from rowkin.features.famd import Famd
from rowkin.features.sample import Sample
from rowkin.features.view import Chain
from rowkin.kernels.caches import cached_function, cached_property
from rowkin.models.dummies import Dummies
from rowkin.models.preparation import OutlierGuard, Preparation
from rowkin.specs.algorithm import ViewName
from rowkin.views.dummies import find_dummies
from rowkin.views.flattened import Flattened
from rowkin.views.outliers import guarded, least_cluster_size
from rowkin.views.preparation import Scaling, Survey
from rowkin.views.screening import Screening, screen

SURVEY_ROWS = 4000
FEWEST_GUARDED_ROWS = 20
MOST_NUMBERS = 40
"""More numbers than this are replaced by that many principal components."""
COMPONENTS = 12
LEADING = 4
SPHERED = 6
LISTED_NAMES = 8


@cached_function
def views_of(context: Context) -> Views:
    """Kept with the context, so that all of a job's algorithms share the work."""
    # A copy, since a cycle of references would keep the table in memory after the job.
    return Views(replace(context))


@dataclass(frozen=True, eq=False)
class Views:
    """Each is decided on first use. Two names give the very same chain where the table makes their views alike."""

    context: Context

    @cached_function
    def chain(self, name: ViewName) -> Chain:
        """The steps from the table's own features to the named view."""
        encoder = self._even.encoder
        if name in ("standard", "range"):
            return self._scaled_otherwise(name)
        if name == "numbers" and encoder.numbers and encoder.categories:
            return self._prepared({number.name for number in encoder.numbers}, self._even_scaling)
        if name == "components" and len(encoder.numbers) > COMPONENTS:
            return self._projected(COMPONENTS)
        if name == "leading" and not 0 < len(encoder.numbers) <= LEADING:
            return self._projected(LEADING)
        if name == "sphered" and len(encoder.numbers) > 1 and (encoder.number_weights == 1).all():
            return self._projected(min(SPHERED, len(encoder.numbers) // 2 + 1), is_sphered=True)
        if name == "leading":
            return self.chain("numbers")
        return self._narrow_even

    @property
    def pool(self) -> Sample:
        """The table's pool in the `even` view, with no outliers."""
        _, seen = self._inliers
        return seen

    @cached_function
    def sample(self, rows: int) -> Sample:
        """A coreset of the table's own features, with no outliers. It is drawn in the `even` view, and serves all."""
        inliers, seen = self._inliers
        if len(inliers) <= rows:
            return inliers
        return inliers.thinned(rows, sensitivities(seen))

    def seen(self, name: ViewName, rows: int) -> Features:
        """The rows of `sample(rows)`, in their order, in the named view and with a pilot's weights."""
        return self.chain(name).apply(self._as_if_whole(rows).features)

    def encoder(self, name: ViewName) -> Encoder:
        """Of the named view."""
        last = self.chain(name).views[-1]
        assert isinstance(last, Preparation | Famd)
        return last.encoder

    def in_view(self, name: ViewName, rows: int) -> Context:
        """For fitting the whole table in the named view, with `sample(rows)` as its pool."""
        return self._through(self.chain(name), self.sample(rows))

    def pilot(self, name: ViewName, rows: int) -> Context:
        """For fitting `sample(rows)` in the named view, as if there were no other rows."""
        return self._through(self.chain(name), self._as_if_whole(rows))

    @cached_property
    def changes(self) -> list[str]:
        """Sentences for the user on how the views differ from the table."""
        merged = {next(iter(columns)): list(columns) for columns in self._dummies.sets} if self._dummies else {}
        is_warped = ~np.isnan(self._even.asinh_units)
        changes = {
            "took these columns as the levels of one category": list(merged) if len(merged) == 1 else [],
            f"took these columns as the levels of {len(merged)} categories": list(merged) if len(merged) > 1 else [],
            "left out copies of other columns": self._screening.copies,
            "left out columns that are related to no other and have a single peak": self._screening.unrelated,
            "tried these skewed columns evened out too": list(compress(self._even.encoder.names, is_warped)),
            "took the rarest levels as one": list(self._even.merged_levels),
        }
        sentences = []
        for change, names in changes.items():
            if columns := [column for name in names for column in merged.get(name, [name])]:
                sentences.append(f"The fit {change}: {_listed(self.context.table.encoder.in_table_order(columns))}.")
        pool = self.context.table.pool
        if pool.duplicates_are_copies:
            sentences.append(
                f"The rows repeat {len(pool):,} distinct ones, so only those count as evidence for groups."
            )
        return sentences

    # What all the views share.

    @cached_property
    def _least_size(self) -> float:
        return least_cluster_size(self.context.table)

    @cached_property
    def _surveyed_rows(self) -> Features:
        _, rows = self.context.table.pool.as_evidence(SURVEY_ROWS)
        return rows

    @cached_property
    def _dummies(self) -> Dummies | None:
        return find_dummies(self._surveyed_rows)

    @cached_property
    def _first_steps(self) -> Chain:
        return Chain((self._dummies,) if self._dummies else ())

    @cached_property
    def _survey(self) -> Survey:
        least_share = self._least_size / self.context.table.weights.sum()
        return Survey.of(self._first_steps.apply(self._surveyed_rows), least_share)

    @cached_property
    def _screening(self) -> Screening:
        flattened = Flattened.of(self._survey.rows)
        rows = flattened.apply(self._survey.rows)
        copies, unrelated = screen(rows, self.context.random())
        if len(rows.encoder.names) > MOST_NUMBERS:
            # Among many columns, groups can show in all together although no two are clearly related.
            unrelated = []
        return Screening(flattened.features_within(copies), flattened.features_within(unrelated))

    @property
    def _even_scaling(self) -> Scaling:
        return "given" if self.context.keeps_scale else "even"

    @cached_property
    def _even(self) -> Preparation:
        """The main view. Its outliers are those of all views."""
        names = set(self._survey.rows.encoder.names).difference(*self._screening)
        view = self._survey.preparation(names, self._even_scaling)
        pool = self.context.table.pool
        if not view.encoder.numbers or len(pool) < FEWEST_GUARDED_ROWS:
            return view
        seen = replace(pool, features=view.apply(self._first_steps.apply(pool.features)))
        return guarded(view, coreset(seen, SURVEY_ROWS).features, self._least_size, self.context.random())

    @cached_property
    def _inliers(self) -> tuple[Sample, Sample]:
        """The rows to fit, as the table has them and, row for row, in the `even` view."""
        sample = self.context.sample
        seen = replace(sample, features=self._narrow_even.apply(sample.features.without_caches()))
        kept = np.flatnonzero(seen.features.weights)
        if len(kept) in (0, len(sample)):
            return sample, seen
        return sample.subset(kept), seen.subset(kept)

    # The chains.

    @cached_property
    def _narrow_even(self) -> Chain:
        return self._narrowed(self._first_steps.then(self._even), self._even.encoder)

    @cached_property
    def _guard(self) -> Chain:
        if self._even.outlier_centres is None:
            return self._first_steps
        return self._first_steps.then(OutlierGuard(self._even))

    def _scaled_otherwise(self, scaling: Scaling) -> Chain:
        encoder = self._even.encoder
        is_warped = not np.isnan(self._even.asinh_units).all()
        if self.context.keeps_scale or not encoder.numbers or (scaling == "standard" and not is_warped):
            return self._narrow_even
        return self._prepared(set(encoder.names), scaling)

    def _prepared(self, names: set[str], scaling: Scaling) -> Chain:
        view = self._survey.preparation(names, scaling)
        return self._narrowed(self._guard.then(view), view.encoder)

    def _narrowed(self, chain: Chain, encoder: Encoder) -> Chain:
        if len(encoder.numbers) <= MOST_NUMBERS:
            return chain
        return chain.then(self._principal_components(chain, MOST_NUMBERS))

    def _projected(self, count: int, is_sphered: bool = False) -> Chain:
        """Onto the leading components of the numbers, or of the categories in a table of nothing else."""
        chain = self.chain("numbers")
        rows = chain.apply(self._surveyed_rows)
        return chain.then(self._principal_components(chain, COMPONENTS).leading(count, rows, is_sphered))

    @cached_function
    def _principal_components(self, chain: Chain, count: int) -> Famd:
        """Wide rows need many rows for their groups to stand out from the noise, so these are not the pilot's."""
        pool = self.context.table.pool
        columns = len(pool.features.encoder.names)
        rows = pool.thinned(affordable_rows(columns) if count == MOST_NUMBERS else SURVEY_ROWS)
        return Famd.principal(replace(rows, features=chain.apply(rows.features.without_caches())), count)

    # The contexts.

    @cached_function
    def _as_if_whole(self, rows: int) -> Sample:
        """`sample(rows)`, with weights that add up to the rows that it has seen, for priors to count as they should."""
        sample = self.sample(rows)
        weights = sample.features.weights
        if sample.is_whole:
            weights = weights / self.context.table.pool.independent_row_weight
        else:
            weights = weights / weights.mean()
        return replace(sample, features=replace(sample.features, weights=weights), is_whole=True)

    @cached_function
    def _through(self, chain: Chain, pool: Sample) -> Context:
        # The nearly empty rows are already left out.
        table = replace(self.context.table, pool=pool, rows_with_gaps=0)
        table = table.through(chain)
        return replace(self.context, table=table, metric=Metric.plain(table.encoder))


def _listed(names: list[str]) -> str:
    listed = ", ".join(names[:LISTED_NAMES])
    if len(names) > LISTED_NAMES:
        return f"{listed} and {len(names) - LISTED_NAMES} more"
    return listed
