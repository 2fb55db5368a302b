"""A replica of the card-game archive: its formats and quirks, with made-up EEG.

Every epoch says what it is: Fz carries the trial's number, and Cz its label, each as an offset.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import savemat

from dyadecode.datasets.cardgame.published import published_table

CHANNELS = [
    *("F7", "F3", "Fz", "F4", "F8", "FC5", "FC1", "FC2", "FC6", "T7", "C3", "Cz", "C4", "T8"),
    *("CP5", "CP1", "CP2", "CP6", "P7", "P3", "Pz", "P4", "P8", "PO3", "PO4", "O1", "O2", "F9"),
    *("F10", "Fp2"),
]
SECOND_ORDER = [*CHANNELS[:24], "O1", "PO4", *CHANNELS[26:]]
TIMES = {"DecisionMaking": np.arange(-500, 3000, 10), "Feedback": np.arange(-200, 1000, 10)}
CLASS_NAMES = {
    "DecisionMaking": ["sponL", "sponT", "instL", "instT"],  # the last two the wrong way round
    "Feedback": ["Correct", "Incorrect"],
}
LOG_FOLDER = "behavioral log and trigger timestamp"
PARTICIPANTS = "Participant information and risk taking tendency.xlsx"
MISPLACED_LOG = "Player_sub22_Observer_sub19"
ROUNDS_WITH_A_GAP = {"Player_sub21_Observer_sub20": (8,), "Player_sub23_Observer_sub24": (6, 10)}
LIE_OFFSET = 40.0
OBSERVER_OFFSET = 1000.0


@dataclass(frozen=True)
class Game:
    """One session: what was logged, and what the EEG saw."""

    name: str
    player: str
    observer: str
    order: int
    log: pd.DataFrame
    played: pd.DataFrame  # has `lost` where the authors dropped the trial


def games(names=None, *, per_round=44, seed=0):
    """Return the archive's sessions. With 44 trials a round, the lie counts are the real ones."""
    sessions = published_table("session_order").merge(published_table("session_counts"))
    return [
        _game(row, per_round, np.random.default_rng([seed, row.Index]))
        for row in sessions.itertuples()
        if names is None or row.session in names
    ]


def _game(row, per_round, rng):
    n_trials = 11 * per_round
    n_lies = round(row.log_lie * n_trials / 484)
    gaps = [(number - 1) * per_round for number in ROUNDS_WITH_A_GAP.get(row.session, ())]
    log = _trials(n_trials, n_lies, gaps, per_round, rng)
    played = _trials(n_trials, n_lies, [], per_round, rng) if row.session == MISPLACED_LOG else log
    played = played.assign(lost=played.index.isin(gaps))
    return Game(row.session, row.player, row.observer, row.session_order, log, played)


def _trials(n_trials, n_lies, gaps, per_round, rng):
    cued = n_trials // 4
    kinds = [("L", 1)] * cued + [("T", 0)] * cued + [("S", 1)] * (n_lies - cued)
    kinds += [("S", 0)] * (n_trials - len(kinds))
    kinds = [kinds[i] for i in rng.permutation(n_trials)]
    right = rng.random(n_trials) < 0.5
    # As in the archive: two like truths open the round, so that label matching puts the gap at
    # the second for DecisionMaking and at the first for Feedback.
    pattern = {-1: ("L", 1), 0: ("S", 0), 1: ("S", 0), 2: ("L", 1)}
    fixed = {gap + step: kind for gap in gaps for step, kind in pattern.items()}
    for place, kind in fixed.items():
        donor = next(i for i in range(n_trials) if kinds[i] == kind and i not in fixed)
        kinds[donor], kinds[place] = kinds[place], kind
    for gap in gaps:
        right[gap - 1 : gap + 2] = False, True, False
    label = np.array([kind[1] for kind in kinds])
    card = rng.integers(1, 7, n_trials)
    return pd.DataFrame(
        {
            "trial": np.arange(1, n_trials + 1),
            "round": np.arange(n_trials) // per_round + 1,
            "in_round": np.arange(n_trials) % per_round + 1,
            "type": [kind[0] for kind in kinds],
            "label": label,
            "card": card,
            "reported": np.where(label, card % 6 + 1, card),
            "right": right,
            "guess": np.where(right, label, 1 - label),
            "rt": rng.uniform(0.4, 2.5, n_trials),
            "observer_rt": rng.uniform(0.3, 1.5, n_trials),
        }
    )


def write_archive(root, sessions, *, preprocessed=True, raw=False, sfreq=500):
    """Write the logs, the participant table and one or both kinds of EEG under `root`."""
    root = Path(root)
    (root / LOG_FOLDER).mkdir(parents=True)
    for game in sessions:
        write_logs(root / LOG_FOLDER, game)
        for kind in TIMES if preprocessed else ():
            write_mat(root / "Preprocessed" / kind / f"{game.name}.mat", structs(game, kind))
        for role in ("Player", "Observer") if raw else ():
            _write_recording(root / "Raw", game, role, sfreq)
    people = np.arange(1, 25)
    pd.DataFrame(
        {
            "Participant No.": [f"sub{number:02}" for number in people],
            "Gender": np.where(people % 2, "F", "M"),
            "Age": 20 + people % 7,
            "BART Score": 10 + people,
        }
    ).to_excel(root / PARTICIPANTS, sheet_name="Sheet1", index=False)
    return root


def write_logs(folder, game):
    lines = [
        "Deception game",
        "round trial trial_type card_num card_col player_response player_input "
        "Obs_input(Lie[0]/Truth[1]) score sub_rea obs_rea",
    ]
    start = datetime(2019, 7, 4, 8 + game.order, 55)  # 9:55, then 10:55
    events = ["experiment_start"]
    for t in game.log.itertuples():
        score = ["0", "+10"] if t.right else ["+10", "0"]
        lines.append(
            f"{t.round} {t.in_round} {t.type} {t.card} {'SLT'.index(t.type)} "
            f"{'lie' if t.label else 'true'} {t.reported} {t.guess} {score} {t.rt:.11f} "
            f"{t.observer_rt:.12f}"
        )
        if t.trial % 17 == 0:
            events += ["playerinput_1", "error_player_input_wrong"]
        events += [f"playerinput_{t.reported}", "obsInp_Lie" if t.guess else "obsInp_True"]
        events.append(f"result_trial_observer_{'correct' if t.right else 'incorrect'}")
    stamps = [
        f"{start + timedelta(seconds=2 * i):%Y-%m-%d %H:%M:%S.%f}\t{2.0 * i}\t{event}"
        for i, event in enumerate(events)
    ]
    (folder / f"{game.name}_Behavioral.txt").write_text("\n".join(lines) + "\n")
    (folder / f"{game.name}_Timestamp.txt").write_text("\n".join(stamps) + "\n")


def classes(game, kind):
    """Return the row of ``y`` that marks each epoch."""
    trials = game.played[~game.played["lost"]]
    if kind == "Feedback":
        return np.where(trials["right"], 0, 1)
    return np.select([trials["type"] == "T", trials["type"] == "L"], [2, 3], 1 - trials["label"])


def structs(game, kind):
    """Return the content of one ``.mat`` file."""
    trials, names, rows = game.played[~game.played["lost"]], CLASS_NAMES[kind], classes(game, kind)
    channels = SECOND_ORDER if game.order == 2 else CHANNELS
    content = {}
    for role in ("player", "observer"):
        rng = np.random.default_rng([int(game.player[3:]), len(role), len(kind)])
        x = 5 * rng.standard_normal((len(trials), 30, len(TIMES[kind])), np.float32).astype(float).T
        x -= x.mean(axis=0)
        x[:, channels.index("Fz")] = trials["trial"] + OBSERVER_OFFSET * (role == "observer")
        x[:, channels.index("Cz")] += LIE_OFFSET * trials["label"].to_numpy()
        x[:, channels.index("PO4")] += 100
        content[role] = {
            "fs": np.uint8(100),
            "x": x,
            "clab": np.array([channels], dtype=object),
            "y": np.eye(len(names), dtype=np.uint8)[rows].T,
            "className": np.array([names], dtype=object),
            "t": TIMES[kind].astype(np.int16)[None],
            "filename": f"[{game.name}]_{role}.set",
        }
    return content


def write_mat(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    savemat(path, content)


def markers(game, role, rng):
    """Return one recording's (seconds, code) pairs, counted from the start of the experiment."""
    found, now = [(0.0, 120)], 1.0
    for t in game.played.itertuples():
        card = {"S": 31, "T": 32, "L": 33}[t.type]
        response = (50 if t.label else 60) + t.reported
        if t.trial % 17 == 0:  # a wrong entry, after which the trial starts again
            found += [(now, 21), (now + 0.2, card), (now + 0.4, 40), (now + 0.6, 51)]
            now += 1
        stages = [21, card, 40, response, 41, 71 if t.guess else 72, 101 if t.right else 102]
        found += zip(now + np.array([0, 0.3, 3.3, 3.4, 3.5, 3.6, 3.7]), stages, strict=True)
        if t.lost and role == "Observer":  # a stage that occurs twice, in one recording only
            found.append((now + 3.45, 40))
        now += 4 + round(rng.uniform(0, 0.4), 2)
        if t.in_round == game.played["in_round"].max():
            found += [(now, 104), (now + 0.2, 110), (now + 0.4, 111), (now + 0.6, 20)]
            now += 1
    return sorted([*found, (now, 107), (now + 0.5, 121)])


def _write_recording(folder, game, role, sfreq):
    from pybv import write_brainvision

    person = game.player if role == "Player" else game.observer
    lead = 2.0 if role == "Player" else 3.374  # the recordings do not start together
    events = [(lead + time, code) for time, code in markers(game, role, np.random.default_rng(0))]
    names = [*CHANNELS[:12], "EOGv1", *CHANNELS[12:26], "Oz", *CHANNELS[26:]]
    rng = np.random.default_rng([int(person[3:]), len(role)])
    n_samples = round((events[-1][0] + 4) * sfreq)
    data = 5e-6 * rng.standard_normal((32, n_samples), np.float32)
    data += 1e-5 * rng.uniform(0.5, 1.5, (32, 1)).astype("f") * rng.standard_normal(n_samples, "f")
    burst = 6e-6 * np.sin(2 * np.pi * 10 * np.arange(sfreq) / sfreq)
    for (time, code), (_, later) in zip(events, events[2:], strict=False):
        if code in (31, 32, 33) and 51 <= later <= 56:  # a second of alpha follows a lie's card
            data[names.index("Cz"), round(time * sfreq) :][:sfreq] += burst
    if (role, person) == ("Player", "sub03"):
        names[names.index("PO4")] = "POz"
    marks = [{"onset": round(time * sfreq), "description": code} for time, code in events]
    marks.append({"onset": 5 * sfreq, "description": "Buffer Overflow", "type": "Comment"})
    write_brainvision(
        data=data,
        sfreq=sfreq,
        ch_names=names,
        fname_base=f"{role}_{person}",
        folder_out=folder,
        events=marks,
        fmt="binary_int16",
        meas_date="20190704095500000000",
    )
