"""How a search's trainings are ranked and judged."""

import numpy as np
from scipy import stats

from augviz.tuning.search.leaderboard import finalists, leaderboard
from augviz.tuning.search.space import FLIP_CROP, NONE
from augviz.tuning.search.study import Candidate, Training


def trained(name, validation, tests=(), is_pruned=False):
    kind = "searched" if name.startswith("Trial") else "baseline"
    candidate = Candidate(key=name, kind=kind, name=name, policy={}, trained={})
    shared = {"candidate": candidate, "curve": [(1, 0.5, validation)]}
    marks = ["".join(np.where(np.arange(2000) < 2000 * share, "1", "0")) for share in tests]
    finals = [Training(seed=1 + n, tested=each, **shared) for n, each in enumerate(marks)]
    return [Training(seed=0, is_pruned=is_pruned, **shared), *finals]


def test_the_choice_never_looks_at_the_test_split():
    found = leaderboard(trained("Trial 1", 0.7, [0.6, 0.61]) + trained(NONE, 0.6, [0.9, 0.91]), "")
    assert found["entries"][0]["name"] == "Trial 1"
    assert not found["is_clear"] and found["verdict"].startswith("No clear winner")


def test_a_lead_is_clear_only_beyond_the_noise():
    def is_clear(rival):
        return leaderboard(
            trained("Trial 1", 0.7, [0.7, 0.71, 0.72]) + trained(NONE, 0.6, rival), ""
        )["is_clear"]

    assert is_clear([0.6, 0.61, 0.62]) and not is_clear([0.69, 0.7, 0.71])


def test_where_nothing_is_clearly_better_the_simplest_is_recommended():
    seeds = [0.59, 0.6, 0.61]
    found = leaderboard(trained("Trial 1", 0.61, seeds) + trained(NONE, 0.6, seeds), "")
    assert (found["entries"][0]["name"], found["recommended"]) == ("Trial 1", NONE)


def test_an_interval_holds_both_seeds_and_test_images():
    seeds = [0.6, 0.63, 0.66]
    (entry,) = leaderboard(trained(NONE, 0.6, seeds), NONE)["entries"]
    by_seeds = stats.t.ppf(0.975, 2) * stats.sem(seeds)
    by_images = 1.96 * stats.sem(np.mean([np.arange(2000) < 2000 * s for s in seeds], axis=0))
    assert np.isclose(entry["test"]["high"], 0.63 + np.hypot(by_seeds, by_images), atol=1e-4)


def test_without_finals_there_is_no_winner_and_pruned_trials_come_last():
    trainings = trained("Trial 1", 0.9, is_pruned=True) + trained(NONE, 0.5)
    found = leaderboard(trainings, "")
    assert [entry["name"] for entry in found["entries"]] == [NONE, "Trial 1"]
    assert found["verdict"].startswith("No clear winner yet")


def test_it_says_when_nothing_was_learnt_or_proposed():
    (training,) = trained(NONE, 0.5)
    assert len(leaderboard([training], "")["notes"]) == 1
    training.by_guessing = 0.55
    assert "no better than" in leaderboard([training], "")["notes"][0]


def test_the_finalists_are_the_best_two_and_every_baseline():
    scores = {NONE: 0.5, FLIP_CROP: 0.6, "Trial 1": 0.55, "Trial 2": 0.7, "Trial 3": 0.65}
    trainings = [trained(name, score)[0] for name, score in scores.items()]
    chosen = finalists(trainings, [each.candidate for each in trainings[:2]])
    assert [each.name for each in chosen] == ["Trial 2", NONE, FLIP_CROP, "Trial 3"]


def test_only_a_search_that_used_its_budget_says_that_the_time_ran_out():
    stopped, timed = (leaderboard(trained(NONE, 0.5), "", used) for used in (False, True))
    for key in ("verdict", "conclusion"):
        assert "time" not in stopped[key] and "the time ran out" in timed[key]


def test_a_curve_ends_on_the_figure_in_the_table():
    trainings = trained(NONE, 0.9, [0.6, 0.6])
    trainings[1].curve, trainings[2].curve = [(1, 0.5, 0.5)], [(1, 0.5, 0.7)]
    (entry,) = leaderboard(trainings, "")["entries"]
    assert (entry["curve"][-1][2], entry["curve_seeds"]) == (entry["validation"], 2) == (0.6, 2)
