"""Finding a dataset's searches again."""

import zipfile

import pytest
from helpers import RELEASED, policy
from known_tasks import videos

from augviz import DataError
from augviz.data.sources.opening import fashion, open_path
from augviz.sizes import Size
from augviz.tuning.search.search import Search
from augviz.tuning.search.storage import Storage
from augviz.tuning.search.stored import stored_searches, study_name
from augviz.tuning.search.study import Study, Training
from augviz.tuning.splits import splits


def store(storage, search):
    study, training = (
        Study(storage, search.name),
        Training(candidate=search.own, seed=0, curve=[(1, 0, 0.5)]),
    )
    study.run(study.fixed, lambda _: training)


def test_a_search_of_version_1_is_listed_with_how_it_was_run(tmp_path):
    zipfile.ZipFile(RELEASED / "search_version_1.zip").extractall(tmp_path)
    storage = Storage(f"sqlite:///{tmp_path}/studies.sqlite3")
    (found,) = stored_searches(storage, partition := splits.for_training(fashion()))
    assert str(found).startswith("the small network at 28×28, 2 epochs, ")
    leaderboard = Search.opened(found, policy(), partition, None).leaderboard(storage)
    assert leaderboard["trainings"] == found.trainings > 4 and not found.has_earlier_split


def test_a_search_is_still_listed_if_near_duplicates_are_grouped_differently(tmp_path):
    partition = splits.for_training(open_path(videos(tmp_path / "data")))
    other = partition._replace(parts=partition.parts | {"val": partition.parts["val"][1:]})
    storage = Storage(address := f"sqlite:///{tmp_path}/studies")
    store(storage, Search.of(policy(), other, address, 1, 16, 3))
    assert [each.has_earlier_split for each in stored_searches(storage, partition)] == [True]


def test_the_latest_comes_first_and_an_earlier_split_is_read_but_not_continued(tmp_path):
    partition = splits.for_training(open_path(videos(tmp_path / "data")))
    storage = Storage(address := f"sqlite:///{tmp_path}/studies")
    assert stored_searches(storage, partition) == [] and not storage.may_exist
    for each, side, backbone in (
        (partition.earlier, 16, None),
        (partition, 64, "timm/resnet18.a1_in1k"),
        (splits.for_training(fashion()), 16, None),
        (partition, 48, "facebook/dinov2-small"),
    ):
        store(storage, Search.of(policy(), each, address, 1, side, 3, backbone))
    Study(storage, study_name(partition, Size(8, 8), 1, None))  # cancelled before any training
    store(storage, newer := Search.of(policy(), partition, address, 1, 24, 3))
    Study(storage, newer.name).searched.set_user_attr("version", 2)
    listed = stored_searches(storage, partition)
    assert [(each.judge, each.size.height, each.has_earlier_split) for each in listed] == [
        ("facebook/dinov2-small", 48, False),
        ("timm/resnet18.a1_in1k", 64, False),
        ("the small network", 16, True),
    ]
    old = Search.opened(listed[-1], policy(), partition, address)
    found = old.leaderboard(storage)
    assert "earlier split" in found["notes"][0] and "continues" not in found["verdict"]
    assert Search.of(policy(), partition, address, 1, 16, 3).name != old.name
    with pytest.raises(DataError, match="opened to be read"):
        old(partition.load, print)
