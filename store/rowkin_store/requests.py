"""Job requests: the core's specs with the ids of what they read.

The classes' names and docstrings appear in the OpenAPI schema.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter, model_validator

from rowkin.errors import InvalidInput
from rowkin.specs import jobs as specs
from rowkin.specs.base import Spec
from rowkin.specs.features import FeatureSpec

ID_PATTERN = r"^[\w.-]{1,100}$"
Id = Annotated[str, Field(pattern=ID_PATTERN)]


class OnDataset(Spec):
    dataset_id: Id


class Refit(OnDataset):
    align_to: Id | None = Field(default=None, description="An earlier clustering, whose numbers and names to keep.")


class SweepJob(specs.Sweep, Refit):
    __doc__ = specs.Sweep.__doc__


class ClusterJob(specs.Cluster, Refit):
    __doc__ = specs.Cluster.__doc__


class ValidateJob(specs.Validate, OnDataset):
    __doc__ = specs.Validate.__doc__


class ExploreJob(specs.Explore, OnDataset):
    __doc__ = specs.Explore.__doc__


class GenerateJob(specs.Generate):
    __doc__ = specs.Generate.__doc__


class AssignJob(OnDataset):
    """Places another dataset's rows under a clustering, and reports how they have drifted."""

    kind: Literal["assign"] = "assign"
    clustering_id: Id


class StabilityJob(Spec):
    """Measures how much of each cluster comes back when the rows are resampled."""

    kind: Literal["stability"] = "stability"
    clustering_id: Id
    resamples: int = Field(default=50, ge=2, le=1000)
    seed: int = Field(default=0, ge=0, lt=2**32)


class Labelled(OnDataset):
    truth: str = "truth"
    features: FeatureSpec = FeatureSpec()


class StudyJob(Spec):
    """Sweeps labelled datasets, and reports how often each index finds the true k."""

    kind: Literal["study"] = "study"
    datasets: list[Labelled] = Field(min_length=1, max_length=5000)
    sweep: specs.Sweep = Field(
        default=specs.Sweep(), description="Run on each dataset, with its `truth` and `features`."
    )
    tune_sledgeh: bool = False

    def sweep_of(self, table: Labelled) -> specs.Sweep:
        """The sweep to run on one of `datasets`: with its truth, and with its features if it sets any."""
        changes: dict[str, Any] = {"truth": table.truth}
        if "features" in table.model_fields_set:
            changes["features"] = table.features
        return self.sweep.model_copy(update=changes)

    @model_validator(mode="after")
    def _has_sledgeh(self) -> Self:
        if self.tune_sledgeh and self.sweep.indices is not None:
            names = [getattr(index, "name", index) for index in self.sweep.indices]
            if "sledgeh" not in names:
                raise InvalidInput("`tune_sledgeh` needs sledgeh among the sweep's indices.")
        return self


AnyRequest = SweepJob | ClusterJob | ValidateJob | ExploreJob | AssignJob | StabilityJob | StudyJob | GenerateJob
KINDS = [request.model_fields["kind"].default for request in AnyRequest.__args__]
JobRequest = Annotated[AnyRequest, Field(discriminator="kind")]
parse_request = TypeAdapter[AnyRequest](JobRequest).validate_python


def dataset_ids(request: AnyRequest) -> list[str]:
    """The datasets that the request names, in its order."""
    if isinstance(request, StudyJob):
        return [table.dataset_id for table in request.datasets]
    if isinstance(request, OnDataset):
        return [request.dataset_id]
    return []


def earlier_clustering_id(request: AnyRequest) -> str | None:
    """The clustering that the job builds on, if there is one."""
    if isinstance(request, Refit):
        return request.align_to
    if isinstance(request, AssignJob | StabilityJob):
        return request.clustering_id
    return None
