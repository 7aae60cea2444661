"""Work is saved as it changes, and opens again as it was."""

import json
import shutil
import stat

import numpy as np
import pytest
from folders import encoded, made
from helpers import ROOT, photos, policy, step

import augviz
from augviz.data.sources.opening import open_path, samples
from augviz.data.sources.uploads import Uploads
from augviz.pipeline.from_policy.defaults import opening_policy
from augviz.sizes import Size
from augviz.tuning.models.judges import SmallJudge
from augviz.tuning.probe import probe_file
from augviz.tuning.probe.probe import Measurement, ProbeResult
from augviz.tuning.probe.verdicts import Baseline, Kept, KeptShares, ProbeScores
from augviz.tuning.search.storage import Storage
from augviz.ui.pages.tune import tasks
from augviz.ui.server.tab import ResumeRequest, address, resume
from augviz.ui.shared.actions import ActionRequest
from augviz.ui.state import work_folder
from augviz.ui.state.launch import Launch
from augviz.ui.state.saved import with_history_entry
from augviz.ui.state.work_folder import WorkFolder
from augviz.ui.state.workspace import Workspace

USUAL, NEGATIVE, TURN = opening_policy(samples()), policy(step("invert")), policy(step("rotate"))
FILES = [("cat/é.png", encoded(photos()[0])), ("dog/\udce9.png", encoded(photos()[1]))]


@pytest.fixture
def tab(tmp_path):
    opened = []

    def open_one(chosen=USUAL, collection=None, person="own"):
        folder = WorkFolder(person, tmp_path / "work")
        opened.append(Workspace(Launch(chosen, collection or samples()), folder=folder))
        return opened[-1]

    yield open_one
    for each in opened:
        each.close()


def upload(workspace, files=FILES):
    uploads = Uploads().adding(files)
    workspace.autosave.folder.require_room(uploads)
    workspace.autosave.folder.keep(uploads)
    workspace.update(lambda own: own.using(uploads.opened()).but(uploads=uploads))


def test_the_next_day_has_the_policy_the_pins_the_view_and_undo(tab):
    first = tab()
    first.update(lambda own: own.edited(NEGATIVE).keeping("<b>").edited(TURN).viewing(seed=9))
    first.update(lambda own: own.choosing(framework="pytorch"))
    first.close()
    document = tab().document
    assert (document.policy, document.pinned, document.view.seed) == (TURN, NEGATIVE, 9)
    assert document.undone().undone().policy == USUAL and document.choices.framework == "pytorch"


def test_each_person_and_each_dataset_has_its_own(tab, tmp_path):
    own = tab()
    own.edit(lambda _: NEGATIVE)
    other = open_path(made(tmp_path / "data", {"a.png": photos()[0]}))
    assert tab(person="visitor").document.policy == tab(collection=other).document.policy == USUAL
    assert stat.S_IMODE(own.autosave.folder.path.stat().st_mode) == 0o700


def test_a_newly_named_policy_wins_and_the_same_one_does_not(tab):
    tab(NEGATIVE).edit(lambda _: TURN)
    assert tab(NEGATIVE).document.policy == tab().document.policy == TURN
    document = tab(blur := policy(step("blur"))).document
    assert (document.policy, document.undone().policy) == (blur, TURN)


def test_two_tabs_lose_neither_pins_nor_policies(tab):
    one, other = tab(), tab()
    one.update(lambda own: own.edited(NEGATIVE).keeping("one"))
    other.update(lambda own: own.edited(TURN).keeping("other"))
    assert tab().document.kept == {"one": NEGATIVE, "other": TURN}
    (work,) = one.autosave.folder.recent().values()
    assert [each.policy for each in work.history] == [p.to_dict() for p in (USUAL, NEGATIVE, TURN)]
    other.update(lambda own: own.without_pinned())
    assert list(tab().document.kept) == ["one"]


def test_uploads_come_back_and_a_second_one_leaves_the_first(tab):
    first = tab()
    upload(first)
    name, fingerprint = (
        first.autosave.name_of(first.document),
        first.document.collection.fingerprint,
    )
    upload(first, FILES[:1])
    first.close()
    later = tab()
    assert len(later.document.collection.photos) == 1
    later.open_saved(name)
    assert later.document.collection.fingerprint == fingerprint
    assert len(tab().document.collection.photos) == 2


def test_uploads_have_a_quota_which_deleting_frees(tab, monkeypatch):
    monkeypatch.setattr(work_folder, "QUOTA_BYTES", 1.5 * sum(len(own) for _, own in FILES))
    own = tab()
    upload(own)
    with pytest.raises(augviz.DataError, match="Delete an earlier one"):
        upload(own)
    upload(tab(person="visitor"))
    own.delete_saved(own.autosave.name_of(own.document))
    assert own.document.collection is samples()
    upload(own)


def test_deleting_all_leaves_nothing_and_no_open_tab_brings_it_back(tab):
    one, visitor = tab(), tab(person="visitor")
    upload(one)
    visitor.edit(lambda _: NEGATIVE)
    other = tab()
    one.delete_saved(None)
    assert not one.autosave.folder.path.exists() and other.document.uploads is None
    assert tab(person="visitor").document.policy == NEGATIVE


def test_a_tab_that_reconnects_has_its_own_policy_or_its_later_save(tab):
    def reconnected(place):
        resume(new := tab(), ResumeRequest(earlier="gone", is_own=True, **place))
        return new.document.policy

    one, other = tab(), tab()
    one.edit(lambda _: NEGATIVE)
    place = json.loads(address(one, ActionRequest()).body)
    one.edit(lambda _: TURN)
    assert reconnected(place) == TURN
    other.edit(lambda _: policy())
    assert reconnected(place) == NEGATIVE
    one.update(lambda own: own.viewing(page=1))
    assert tab().document.policy == policy()  # neither an idle tab nor its link undid that edit


@pytest.mark.parametrize("text", ["", '{"version": 1}', "[]", '{"version": 2}'])
def test_a_file_that_cannot_be_read_is_never_written_over(tab, text):
    first = tab()
    first.edit(lambda _: NEGATIVE)
    (file,) = first.autosave.folder.path.iterdir()
    file.write_text(text)
    (later := tab()).edit(lambda _: TURN)
    assert text in [each.read_text() for each in file.parent.iterdir()]
    assert ("newer augviz" in later.autosave.error) == ("2" in text)


def test_a_policy_with_an_op_that_is_not_loaded_stays_in_the_history(tab):
    first = tab()
    first.edit(lambda _: NEGATIVE)
    (file,) = first.autosave.folder.path.iterdir()
    file.write_text(file.read_text().replace('"invert"', '"fog"'))
    later = tab()
    assert "'fog'" in later.document.notice
    later.edit(lambda _: TURN)
    assert '"fog"' in file.read_text() and not later.document.notice


def test_a_folder_that_cannot_be_written_is_said_and_editing_goes_on(tab, tmp_path):
    (tmp_path / "work").touch()
    (own := tab()).edit(lambda _: NEGATIVE)
    assert own.document.policy == NEGATIVE and "not being saved" in own.autosave.error


def test_the_history_thins_out_to_one_moment_an_hour():
    history = []
    for minute in range(600):
        history = with_history_entry(history, 60 * minute, {"n": minute})
    kept = [each.policy["n"] for each in history]
    assert kept == [*range(59, 480, 60), *range(499, 600)]


def finished_probe():
    shares = KeptShares(Kept(0.5, 0.4, 0.6), [Kept(np.float64(1), 0, 2), None])
    rows = {"invert": [Measurement(NEGATIVE, TURN, ProbeScores(2, shares, None, {1: "cat"}))]}
    clean = Baseline("accuracy", 0.75, [{"name": "cat", "images": 2}], {"cat": [0, 1]})
    judge = SmallJudge(Size(8, 8), ["cat", "dog"], [np.eye(2, dtype=np.float32)])
    probed = ProbeResult("small", "words", judge, np.int64([2**52, 3]), clean, rows, ["a note"])
    return probe_file.FinishedProbe(TURN, Size(24, 36), probed, "digest")


def test_a_probe_of_version_1_opens(tmp_path):
    probe_file.write(tmp_path / "new", expected := finished_probe())
    for path in (tmp_path / "new", ROOT / "tests/released/probe_version_1.probe"):
        found = probe_file.read(path)
        assert (found.policy, found.source, found.files) == (TURN, (24, 36), "digest")
        assert found.probed[4:] == expected.probed[4:] and found.probed.ids.tolist() == [2**52, 3]
        assert np.array_equal(found.probed.judge.weights, [np.eye(2)])


def test_work_of_version_1_opens(tab, tmp_path):
    shutil.copytree(ROOT / "tests/released/work_version_1", tmp_path / "work/own")
    document = tab().document
    assert (document.policy, document.kept, document.view.seed) == (TURN, {"A": NEGATIVE}, 9)
    assert document.undone().policy == NEGATIVE and document.choices.framework == "pytorch"
    (photo,) = document.collection.photos
    assert np.array_equal(document.collection.picture(photo), np.full((4, 6, 3), 7))


def test_a_visitors_searches_lie_with_their_work_and_go_with_it(tab, tmp_path):
    own, visitor = tab(), tab(person="a%41 ?b")
    assert tasks.search_in(own).address is None
    Storage(tasks.search_in(visitor).address).opened()
    assert (visitor.autosave.folder.path / "studies.sqlite3").exists()
    visitor.delete_saved(None)
    assert not list(tmp_path.rglob("*.sqlite3"))
