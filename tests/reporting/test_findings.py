"""Each finding shows where its fault is, and not in the nearest run that is sound."""

import math
from random import Random

import pytest
from small_runs import shards, train
from written_runs import ALONE, ladder, shares, write_run

import quickwood as qw
from quickwood.reporting.findings import findings_of
from quickwood.reporting.history import History
from quickwood.reporting.strength import Match, Rung, ladder_of
from quickwood.reporting.variety import distinct_games
from quickwood.training.settings import parse_overrides
from sample_games import Altered

NO_LADDER = {"ladder": {"network": {}, "search": {}}, "matches": ...}


def findings(folder):
    run = History(folder)
    return {finding.title: finding for finding in findings_of(run, ladder_of(run))}


def always(**fields):
    return lambda number, part: fields


def scoring(score, **fields):
    return lambda n, part: ladder(n, network={"rollouts-100": score(part)}) | fields


def levelling_off(top):
    return lambda n, part: ladder(n, error=0.02, search={"rollouts-1000": min(top, 1.5 * part)})


def returning(mean, **fields):
    """One player, who is measured by self-play alone."""
    return lambda n, part: NO_LADDER | {"returns": [mean(part) + n % 2 / 50]} | fields


FAULTY = {
    "flat": ("No gain in strength", "simulations", scoring(lambda part: 0.1), {}),
    "flat in a long game": (
        "No gain in strength",
        "algorithm",
        scoring(lambda part: 0.1, game_length=90),
        {},
    ),
    "flat at a tiny rate": (
        "No gain in strength",
        "learning_rate",
        scoring(lambda part: 0.1),
        {"settings": {"learning_rate": 1e-7}},
    ),
    "flat alone": (
        "No gain in strength",
        "simulations",
        returning(lambda part: 3, policy_loss=1.4),
        {"terms": ALONE},
    ),
    "flat among three": (
        "No gain in strength",
        "simulations",
        scoring(lambda part: -0.4),
        {"terms": {"num_players": 3}},
    ),
    "stalled": ("No gain in the second half", "simulations", levelling_off(0.3), {}),
    "stalled alone": (
        "No gain in the second half",
        "simulations",
        lambda n, part: levelling_off(0.3)(n, part) | {"policy_loss": math.log(9)},
        {"terms": {"payoffs": "general"}},
    ),
    "fallen": (
        "Strength has fallen",
        "learning_rate",
        scoring(lambda part: 0.9 if part < 0.7 else 0.5),
        {},
    ),
    "cut": ("Most games are cut short", None, always(truncated=0.8), {}),
    "cut before any reward": (
        "Most games are cut short",
        None,
        returning(lambda part: -200, truncated=1.0, progress=0.1, steps=400),
        {"terms": ALONE},
    ),
    "few steps": (
        "The budget allows little learning",
        "minutes",
        lambda n, part: {"steps": 5 * n},
        {},
    ),
    "small batches": ("Batches are not full", "parallel_games", always(batch=3.5), {}),
    "small batches, not recorded": (
        "Batches are not full",
        "parallel_games",
        always(batch=...),
        {"settings": {"parallel_games": 4}},
    ),
    "slow game": (
        "The game's own code takes most of the time",
        None,
        always(time=shares(game=0.8)),
        {"name": "Hex", "built_in": False},
    ),
    "slow saving": (
        "Saving takes much of the time",
        "checkpoint_seconds",
        always(time=shares(saving=0.8)),
        {},
    ),
}
SOUND = {
    "healthy": (always(), {}),
    "mastered at once": (scoring(lambda part: 0.5), {}),
    "too early to tell": (scoring(lambda part: 0.1, progress=0.1), {"reports": 20}),
    "not measured": (always(**NO_LADDER), {}),
    "level at the top": (levelling_off(0.5), {}),
    "level alone, with a policy": (levelling_off(0.3), {"terms": {"payoffs": "general"}}),
    "gaining alone": (returning(lambda part: 9 * part, policy_loss=1.4), {"terms": ALONE}),
    "flat alone, and sure of its moves": (
        lambda n, part: returning(lambda part: 3, policy_loss=1 / n)(n, part),
        {"terms": ALONE},
    ),
    "a gain in the first moment": (returning(lambda part: 3 * (part > 0.03)), {"terms": ALONE}),
    "three who hold their own": (scoring(lambda part: 0.0), {"terms": {"num_players": 3}}),
    "cut only at first": (lambda n, part: {"truncated": float(part < 0.6)}, {}),
    "balancing to the limit": (
        returning(lambda part: min(500, 5000 * part), truncated=1.0),
        {"terms": ALONE},
    ),
    "endless and gaining": (returning(lambda part: 9 * part - 10, truncated=1), {"terms": ALONE}),
    "few steps so far": (lambda n, part: {"steps": 5 * n, "progress": part / 10}, {}),
    "small batches that cost little": (always(batch=4, time=shares(tree=0.8)), {}),
    "small batches of many games": (always(batch=4), {"settings": {"parallel_games": 512}}),
    "batches not recorded": (always(batch=...), {}),
    "a slow emulator": (
        always(time=shares(game=0.8)),
        {"name": "gymnasium:ALE/Pong-v5", "built_in": False},
    ),
}


@pytest.mark.parametrize(("title", "setting", "change", "run"), FAULTY.values(), ids=FAULTY)
def test_a_fault_is_named_with_a_change_that_train_accepts(tmp_path, title, setting, change, run):
    found = findings(write_run(tmp_path, change, **run))
    assert list(found) == [title]
    finding = found[title]
    assert next(iter(finding.settings), None) == setting
    assert "nan" not in str(finding)
    typed = finding.flags.replace("--minutes ", "--set minutes=").split("--set ")[1:]
    assert qw.Settings(**parse_overrides(typed)).model_dump(exclude_unset=True) == finding.settings
    used = History(tmp_path).settings
    assert all(getattr(used, key) != value for key, value in finding.settings.items())


@pytest.mark.parametrize(("change", "run"), SOUND.values(), ids=SOUND)
def test_a_sound_run_has_no_finding(tmp_path, change, run):
    assert findings(write_run(tmp_path, change, **run)) == {}


def test_the_luck_of_matches_is_not_taken_for_a_fault(tmp_path):
    random = Random(0)

    def score(part):
        return sum(random.random() < min(0.7, 0.2 + 3 * part) for _ in range(32)) / 32

    assert [findings(write_run(tmp_path, scoring(score))) for _ in range(25)] == [{}] * 25


def test_games_that_are_all_alike_are_found_and_the_advice_cures_them(tmp_path):
    greedy = {"temperature": 0.0, "prior_temperature": 0.01, "opening_moves": 0, "simulations": 2}
    train("connect-four", tmp_path, games=80, reuse=0.1, **greedy)
    advice = findings(tmp_path)["The games are all alike"].settings
    train("connect-four", tmp_path, games=350, reuse=0.1, simulations=2, **advice)
    assert "The games are all alike" not in findings(tmp_path)
    # A newest shard of its own: how many games the real one holds depends on timing.
    shards(tmp_path)[-1].with_name("999999999999.parquet").write_bytes(b"damaged")
    distinct, games = distinct_games(tmp_path)
    assert distinct > 0.8 * games == 160


def test_varied_games_need_no_random_opening(tmp_path):
    train("tic-tac-toe", tmp_path, games=80, reuse=0.1, opening_moves=0, temperature=5.0)
    assert "The games are all alike" not in findings(tmp_path)


def test_cut_games_are_found_and_a_higher_limit_cures_them(tmp_path):
    game = qw.load_game("tic-tac-toe")
    train(Altered(game, max_moves=3), tmp_path, games=10, opening_moves=0)
    assert "max_moves" in findings(tmp_path)["Most games are cut short"].advice
    train(Altered(game, max_moves=9), tmp_path, games=50)
    assert "Most games are cut short" not in findings(tmp_path)


def test_the_band_of_a_score_is_wilsons_interval():
    # Newcombe 1998, table II: 81 of 263.
    matches = [Match(1, 31 / 100, 100, math.nan), Match(2, 50 / 163, 163, math.nan)]
    estimate = Rung(matches, shares=True).pool(matches)
    assert (estimate.low, estimate.high) == pytest.approx((0.2553, 0.3662), abs=1e-4)


@pytest.mark.parametrize("error", [0.5, math.nan], ids=["recorded", "inferred"])
def test_the_band_of_a_return_holds_the_truth_19_times_in_20(error):
    random = Random(0)
    matches = [Match(number, random.gauss(7, 0.5), 32, error) for number in range(1, 1201)]
    rung = Rung(matches, shares=False)
    bands = [rung.pool(matches[first : first + 3]) for first in range(0, 1200, 3)]
    assert sum(band.low < 7 < band.high for band in bands) / 400 == pytest.approx(0.95, abs=0.03)


def test_a_result_that_reports_repeat_counts_once(tmp_path):
    def change(number, part):
        return ladder(number // 10, network={"random": 0.75})

    assert len(ladder_of(History(write_run(tmp_path, change)))["network", "random"].matches) == 5


def test_without_recorded_sizes_a_match_has_the_fewest_games_that_give_its_scores(tmp_path):
    def change(number, part):
        results = {"random": 1.0, "rollouts-100": 0.75 if part < 0.5 else 13 / 16}
        return {"ladder": {"network": results}, "matches": ...}

    rungs = ladder_of(History(write_run(tmp_path, change))).values()
    assert [[match.games for match in rung.matches] for rung in rungs] == [[8], [8, 8]]
