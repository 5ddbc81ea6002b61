"""Model format 2. The files that 0.1.0 wrote serve as examples, since they hold nearly every kind of model."""

import copy
import io
import json
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest

from rowkin.clusterings.explanation import explanation_of
from rowkin.clusterings.hierarchies import hierarchy_record
from rowkin.errors import InvalidInput
from rowkin.models.base import Model
from rowkin.models.format import read_predictors, version1, write_predictors
from rowkin.models.format.file import Header, StoredPredictors
from rowkin.models.format.predictors import RECORDS
from rowkin.pipeline import run
from rowkin.specs.jobs import Sweep
from tests.support import ROOT, cluster, separate_blobs

ENCODER_FIELDS = ("encoder", "space_encoder")


def opened(data):
    """The header and the arrays, read as the docs tell any program to."""
    arrays = dict(np.load(io.BytesIO(data)))
    return json.loads(arrays.pop("header").tobytes()), arrays


def packed(header, arrays, save=np.savez):
    buffer = io.BytesIO()
    save(buffer, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    return buffer.getvalue()


def leaves(tree, path=()):
    """The path to each value in a JSON tree, with the value."""
    if isinstance(tree, dict):
        for key, branch in tree.items():
            yield from leaves(branch, (*path, key))
    elif isinstance(tree, list):
        for place, branch in enumerate(tree):
            yield from leaves(branch, (*path, place))
    else:
        yield path, tree


def with_leaf(tree, path, value):
    changed = copy.deepcopy(tree)
    branch = changed
    for key in path[:-1]:
        branch = branch[key]
    branch[path[-1]] = value
    return changed


def contents(header, arrays):
    """What the predictors hold, whatever their arrays are called and wherever their encoders are listed."""
    found = {}
    for path, value in leaves(header["predictors"]):
        if path[-1] in ENCODER_FIELDS:
            found[path] = header["encoders"][value]
        elif value in arrays:
            found[path] = (arrays[value].shape, np.ascontiguousarray(arrays[value]).tobytes())
        else:
            found[path] = value
    return found


def kinds(predictor):
    return tuple(value for path, value in leaves(predictor) if path[-1] == "kind")


@pytest.fixture(scope="module")
def old_files():
    with tarfile.open(ROOT / "tests/released/0.1.0-sqlite.tar.xz") as archive:
        return [archive.extractfile(one).read() for one in archive if one.name.endswith("models.npz")]


def in_the_newer_views():
    frame, _ = separate_blobs(numbers=3, categories=2, rows=150)
    return cluster(pd.get_dummies(frame, dtype=int), {"name": "kmeans", "view": "range"}, 3).predictor


@pytest.fixture(scope="module")
def examples(old_files):
    """A header and its arrays for one predictor of each structure."""
    by_structure = {}
    old = [predictor for data in old_files for predictor in read_predictors(data)]
    for predictor in (*old, in_the_newer_views()):
        header, arrays = opened(write_predictors([predictor]))
        paths = tuple(path for path, _ in leaves(header["predictors"]) if path[1] != "recipe")
        by_structure.setdefault((kinds(header), paths, predictor.encoder.has_baskets), (header, arrays))
    return list(by_structure.values())


def load(header, arrays):
    [predictor] = read_predictors(packed(header, arrays))
    return predictor


def test_the_examples_hold_every_kind(examples):
    found = {kind for header, _ in examples for kind in kinds(header)}
    assert found == {record.model_fields["kind"].default for record in RECORDS.values()}


def test_every_class_of_model_has_a_record():
    def descendants(parent):
        return {one for child in parent.__subclasses__() for one in (child, *descendants(child))}

    ours = {model for model in descendants(Model) if model.__module__.startswith("rowkin.")}  # Tests define others.
    assert ours <= RECORDS.keys()


def test_loading_and_writing_again_changes_nothing(old_files):
    for data in old_files:
        converted = version1.converted(*opened(data))
        rewritten = write_predictors(list(read_predictors(data)))
        assert opened(rewritten)[0]["version"] == 2
        assert contents(*opened(rewritten)) == contents(*converted)


def test_what_a_jobs_predictors_share_is_stored_and_loaded_once():
    frame, _ = separate_blobs()
    job = Sweep(algorithms=[{"name": "hierarchical"}], k={"max": 9}, select_by="sse", indices=[])
    predictors = [clustering.predictor for clustering in run(frame, job).clusterings]
    data = write_predictors(predictors)
    assert len(data) < 1.5 * len(write_predictors(predictors[:1]))
    first, *_, last = read_predictors(data)
    assert first.reference.features is last.reference.features
    assert first.model.exemplars is last.model.exemplars


def test_the_docs_name_every_kind_and_field():
    schema = Header.model_json_schema()
    names = {record.model_fields["kind"].default for record in RECORDS.values()}
    for record in (schema, *schema["$defs"].values()):
        names |= record.get("properties", {}).keys()
    page = (ROOT / "docs/model-format.md").read_text()
    assert [name for name in sorted(names) if f"`{name}`" not in page] == []


def spoiled(array, may_be_shorter):
    """Forms of an array that no field takes."""
    yield array[None]
    yield np.zeros(array.shape, int if array.dtype.kind == "f" else float)
    for axis, length in enumerate(array.shape):
        if length and not may_be_shorter:
            yield np.delete(array, -1, axis)
    for value in [-np.inf] if array.dtype.kind == "f" else [-3, 2**62]:
        if array.size:
            changed = array.astype(type(value))
            changed.flat[-1] = value
            yield changed


def test_each_array_is_checked_for_its_type_shape_and_range(examples):
    for header, arrays in examples:
        records = Header.model_validate(header)
        for name, array in arrays.items():
            for wrong in spoiled(array, may_be_shorter=name == header["predictors"][0]["numbering"]):
                with pytest.raises(InvalidInput, match="damaged"):
                    StoredPredictors(records, arrays | {name: wrong})[0]


def test_an_index_just_past_its_array_is_refused(examples):
    """These are the values that a kernel would follow out of bounds."""
    checked = set()
    for header, arrays in examples:
        encoder = header["encoders"][header["predictors"][0]["encoder"]]
        for path, name in leaves(header["predictors"][0]):
            if name not in arrays or not arrays[name].size:
                continue
            wrong = arrays[name].copy()
            if path == ("reference", "rows", "codes"):
                wrong[0, 0] = len(encoder["categories"][0]["levels"])
            elif path == ("reference", "rows", "basket_items"):
                wrong[0] = len(encoder["baskets"][0]["levels"])
            elif path == ("hierarchy", "pairs"):
                wrong[0, 0] = len(arrays[header["predictors"][0]["hierarchy"]["leaf_sizes"]])
            elif path[-1] in ("places", "reference_labels", "basket_starts"):
                wrong[-1] = wrong.max() + 1
            else:
                continue
            checked.add(path[-1])
            with pytest.raises(InvalidInput, match="damaged"):
                load(header, arrays | {name: wrong})
    assert checked == {"codes", "basket_items", "pairs", "places", "reference_labels", "basket_starts"}


def use(predictor):
    features = predictor.reference.features
    assert len(predictor.model.place(features).labels) == len(features)
    predictor.model.trace(features.take(np.array([0])))
    if predictor.hierarchy:
        hierarchy_record(predictor.hierarchy, limit=2)


def test_a_changed_header_is_refused_or_gives_a_model_that_works(examples):
    random = np.random.default_rng(0)
    refused = 0
    used = 0
    for header, arrays in examples:
        structure = list(leaves(header["predictors"], ("predictors",)))
        encoders = list(leaves(header["encoders"], ("encoders",)))
        for choices in [structure] * 25 + [encoders] * 10:
            path, _ = choices[random.integers(len(choices))]
            _, another = choices[random.integers(len(choices))]
            options = [another, another, None, 0, 1, -1, 10**6, True, False, "", []]
            try:
                predictor = load(with_leaf(header, path, options[random.integers(len(options))]), arrays)
            except InvalidInput:
                refused += 1
                continue
            with np.errstate(all="ignore"):
                use(predictor)
            used += 1
    assert min(refused, used) > len(examples)


def test_a_loaded_predictor_explains_itself(examples):
    for example in examples:
        predictor = load(*example)
        explained = [cluster.cluster for cluster in explanation_of(predictor).clusters]
        assert explained == sorted(set(predictor.reference_labels.tolist()) - {-1})


@pytest.mark.parametrize("version", [1, 2])
def test_a_file_that_is_cut_short_or_has_a_wrong_bit_is_refused_or_unharmed(old_files, version):
    data = old_files[0] if version == 1 else write_predictors(list(read_predictors(old_files[0])))
    whole = contents(*opened(write_predictors(list(read_predictors(data)))))
    random = np.random.default_rng(version)
    for place in random.integers(len(data), size=100):
        with pytest.raises(InvalidInput, match="damaged"):
            read_predictors(data[:place])
        flipped = bytearray(data)
        flipped[place] ^= 1 << random.integers(8)
        try:
            predictors = list(read_predictors(bytes(flipped)))
        except InvalidInput:
            continue
        assert contents(*opened(write_predictors(predictors))) == whole


def test_what_is_no_model_file_is_refused(examples):
    header, arrays = examples[0]
    files = {
        "not a whole archive": packed(header, arrays | {"a0": np.array([print], object)}),
        "compressed": packed(header, arrays, np.savez_compressed),
        "from a newer rowkin": packed(header | {"version": 3}, arrays),
        "does not follow format 1": packed(header | {"version": 1}, arrays),
        "at colour": packed(header | {"colour": "red"}, arrays),
        "at encoders.0.drops_gaps": packed(with_leaf(header, ("encoders", 0, "drops_gaps"), "no"), arrays),
        "no array 'a0'": packed(header, {name: array for name, array in arrays.items() if name != "a0"}),
    }
    for message, data in files.items():
        with pytest.raises(InvalidInput, match=message):
            list(read_predictors(data))


def test_compression_is_refused_even_where_it_saves_nothing(examples):
    header, _ = examples[0]
    buffer = io.BytesIO(packed(header, {}))
    with zipfile.ZipFile(buffer, "a", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a0.npy", b"x")
    with pytest.raises(InvalidInput, match="compressed"):
        read_predictors(buffer.getvalue())


def test_format_1_cannot_multiply_itself_through_shared_objects(old_files):
    header, arrays = opened(old_files[0])
    objects = header["objects"]
    predictor = objects.pop()
    for _ in range(40):
        inner = predictor["fields"]["model"]
        objects.append({"class": "Viewed", "fields": {"view": inner, "model": inner}})
        predictor["fields"]["model"] = {"object": len(objects) - 1}
    objects.append(predictor)
    with pytest.raises(InvalidInput, match="does not follow format 1"):
        read_predictors(packed(header | {"value": [{"object": len(objects) - 1}]}, arrays))
