"""Fits the limits to recordings, by replaying them through the governor."""

import dataclasses
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from so101_governor.core.decision import Band, Cause, Reason
from so101_governor.core.errors import FileError, GovernorError
from so101_governor.loader import Description
from so101_governor.model.from_calibration import limiting_servos
from so101_governor.offline.progress import with_progress
from so101_governor.offline.readers.reading import open_recordings
from so101_governor.offline.readers.recording import Kind, Recording, joint_target
from so101_governor.offline.replay.options import Options
from so101_governor.offline.replay.player import replay
from so101_governor.offline.tuning.glitches import Frame, sift
from so101_governor.offline.tuning.proposal import Proposal, note_lead, propose
from so101_governor.offline.tuning.survey import Survey
from so101_governor.offline.tuning.table import propose_table

# One episode in four is held out; of a single episode, one stretch of `BLOCK` in four.
FOLDS = 4
BLOCK = 5.0  # s
HALVINGS = 4  # of the range in which a speed limit is searched for
LEAST_FRAMES = 10
# While speed limits are searched for, the limits that no speed would lift are off.
SPEEDS_ALONE = {"max_lead": 0.0, "contact.enabled": False}


@dataclass
class Score:
    """What became of honest frames. Those of an engage are slowed on purpose, and counted apart.

    Attributes:
        lead: The furthest that a command was from a simulated arm, in radians. A recorded
            arm does not count: a glitch or a stall would put it anywhere.
    """

    bands: Counter[Band] = field(default_factory=Counter)
    engaging: int = 0
    lead: float = 0.0

    @property
    def touched(self) -> int:
        """How many were clamped or rejected."""
        return self.bands.total() - self.bands[Band.PASSED]

    def __add__(self, other: "Score") -> "Score":
        lead = max(self.lead, other.lead)
        return Score(self.bands + other.bands, self.engaging + other.engaging, lead)


@dataclass(frozen=True)
class Tuned:
    """The result. Each pair of scores is before and after.

    Attributes:
        kept: The parameters that were given, and still stand.
        proposal: Fitted to all the frames.
        overall: On all the frames, with `proposal`.
        unseen: On the held-out frames, with limits fitted to the others; None if there are none.
        held_out: Which those were, in words.
        glitches: How many frames were left out: in or beside a glitch, or shaking.
    """

    kept: dict[str, object]
    proposal: Proposal
    overall: tuple[Score, Score]
    unseen: tuple[Score, Score] | None
    held_out: str
    glitches: int
    notes: list[str]


class Tuner:
    """Surveys recordings once, and replays them for each set of limits that it tries."""

    def __init__(self, paths: Sequence[str | Path], options: Options) -> None:
        self._paths, self._options = paths, options
        self._recordings = recordings = self._open(options)
        self._settings = settings = recordings[0].config.settings
        if any(recording.config.settings.joints != settings.joints for recording in recordings):
            raise GovernorError("the recordings are of different joints; tune each by itself")
        if planned := next((recording for recording in recordings if recording.trajectories), None):
            raise FileError(planned.path, "has trajectories, and `tune` fits streamed commands")
        self._given = recordings[0].parameters
        files = Description.read(self._given)
        self._stops = (
            limiting_servos(files.calibration, files.urdf, settings) if files.calibration else {}
        )
        self._own_speeds = [
            f"joint.{settings.joints[i]}.max_velocity" for i in settings.arm_indices
        ]
        episodes = (m for m in recordings[0].messages() if m.kind is Kind.EPISODE)
        self._by_episode = len(paths) > 1 or len(list(islice(episodes, 2))) > 1
        config = self._recordings[0].config
        self._all, self._fitted = Survey(config), Survey(config)
        # For each recording, its first episode's number and the numbers of its glitched frames.
        self._surveyed: list[tuple[int, set[int]]] = []
        self._shaking: Counter[str] = Counter()  # frames, by joint
        self._replays = 0
        self._scores: dict[tuple[tuple[str, float], ...], tuple[Score, Score]] = {}
        self._survey()

    def tune(self, share: float) -> Tuned:
        """Return the limits that leave `share`, from 0 to 1, of the honest frames untouched."""
        shaking = [
            f"{name} shakes in {count} frames, reversing faster than any hand. That is a fault of"
            " the source, so no limit is fitted to it."
            for name, count in self._shaking.most_common()
        ]
        if self._all.frames < LEAST_FRAMES:
            advice = shaking[0] if shaking else "`replay` shows what is wrong with the others"
            raise GovernorError(
                f"only {self._all.frames} frames are free of glitches and shaking, too few to fit"
                f" limits to; {advice}"
            )
        before = self._try({})
        unseen = None
        if LEAST_FRAMES <= self._fitted.frames < self._all.frames:
            unseen = before[1], self._try(self._fit(self._fitted, share).values)[1]
        proposal = self._fit(self._all, share)
        after = self._try(proposal.values)
        kept, was = self._kept(proposal.values), self._settings.values()
        proposal.warnings += shaking + [
            f"{name} was {was[name]:g}, and now follows max_joint_velocity."
            for name in self._own_speeds
            if name in self._given and name not in kept
        ]
        unit = "episode" if self._by_episode else f"{BLOCK:g} s"
        notes = (n for r in self._recordings for n in (*r.config.warnings, *r.notes))
        return Tuned(
            kept,
            proposal,
            (before[0] + before[1], after[0] + after[1]),
            unseen,
            f"one {unit} in {FOLDS}",
            sum(len(glitches) for _, glitches in self._surveyed),
            list(dict.fromkeys(notes)),
        )

    def _survey(self) -> None:
        first = following = 0
        for index, recording in enumerate(self._recordings):
            if not index or recording.path != self._recordings[index - 1].path:
                first = following  # two arms of one recording share its episodes
            glitches: set[int] = set()
            self._surveyed.append((first, glitches))
            frames = sift(recording.messages(), self._settings)
            for frame in with_progress(frames, "surveying", recording.position):
                following = max(following, first + frame.episode + 1)
                self._shaking.update(frame.shaking)
                if not frame.honest:
                    glitches.add(frame.number)
                    continue
                heights = _heights(frame, recording)
                self._all.add(frame, heights)
                if not self._is_held_out(first + frame.episode, frame.message.time):
                    self._fitted.add(frame, heights)

    def _is_held_out(self, episode: int, time: float) -> bool:
        return (episode if self._by_episode else int(time / BLOCK)) % FOLDS == 1

    def _fit(self, survey: Survey, share: float) -> Proposal:
        """Search for the tightest speed limits that touch few enough of the surveyed frames."""

        def score(slack: float) -> Score:
            values = propose(survey, self._settings, self._stops, spare, slack).values
            fitted, held_out = self._try({**values, **SPEEDS_ALONE})
            return fitted + held_out if survey is self._all else fitted

        spare = 0  # until it is known how many frames count, and which no speed limit would free
        loosest = score(1.0)
        spare = math.floor(round((1.0 - share) * loosest.bands.total(), 6))
        low, high = 0.0, 1.0
        # If the share is out of reach, looser limits would only weaken the guard.
        allowed = spare if loosest.touched <= spare else spare + loosest.touched
        for _ in range(HALVINGS if spare else 0):
            middle = (low + high) / 2
            low, high = (low, middle) if score(middle).touched <= allowed else (middle, high)
        proposal = propose(survey, self._settings, self._stops, spare, high)
        note_lead(proposal, self._settings, score(high).lead)
        if self._recordings[0].config.contact:
            propose_table(proposal, self._settings, survey.heights)
        return proposal

    def _kept(self, values: Mapping[str, float]) -> dict[str, object]:
        """Return the given parameters that `values` leave standing."""
        replaced = {*values, *(self._own_speeds if "max_joint_velocity" in values else ())}
        return {name: value for name, value in self._given.items() if name not in replaced}

    def _try(self, values: Mapping[str, float]) -> tuple[Score, Score]:
        key = tuple(values.items())
        if key not in self._scores:
            parameters = {**self._kept(values), **values}
            options = dataclasses.replace(self._options, parameters=parameters, overrides={})
            self._scores[key] = self._score(self._open(options))
        return self._scores[key]

    def _score(self, recordings: Sequence[Recording]) -> tuple[Score, Score]:
        """Replay, and return the scores of the fitted frames and of the held-out ones."""
        self._replays += 1
        scores, arm = (Score(), Score()), self._settings.arm_indices
        for recording, (first, glitches) in zip(recordings, self._surveyed, strict=True):
            episode, number = first - 1, -1
            steps = replay(recording, self._options.relative)
            label = f"trying limits, round {self._replays}"
            steps = with_progress(steps, label, recording.position)
            for time, message, decision, measured in steps:
                episode += message is not None and message.kind is Kind.EPISODE
                number += decision.band is not None
                if decision.band is None or number in glitches:
                    continue
                score = scores[self._is_held_out(episode, time)]
                causes = [clamp.cause for clamp in decision.clamps]
                if decision.reason is Reason.GAP or Cause.ENGAGE in causes:
                    score.engaging += 1
                    continue
                score.bands[decision.band] += 1
                if measured and not recording.measured and (sent := decision.positions):
                    score.lead = max([score.lead, *[abs(sent[i] - measured[i]) for i in arm]])
        return scores

    def _open(self, options: Options) -> list[Recording]:
        return [recording for path in self._paths for recording in open_recordings(path, options)]


def _heights(frame: Frame, recording: Recording) -> tuple[float, float] | None:
    """Return the lowest point of the measured arm and of the commanded one, if they are known."""
    if not (frame.measured and (contact := recording.config.contact)):
        return None
    commanded = joint_target(frame.message, recording.config) or frame.measured
    return contact.lowest(frame.measured), contact.lowest(commanded)
