"""Fits the limits to recordings, by replaying them through the governor."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from so101_governor.core.decision import Band, Cause, Reason
from so101_governor.core.errors import GovernorError
from so101_governor.loader import Description
from so101_governor.model.source import FileError
from so101_governor.offline.progress import with_progress
from so101_governor.offline.readers.reading import open_recordings
from so101_governor.offline.readers.recording import Kind, Recording, episodes
from so101_governor.offline.replay.options import Options
from so101_governor.offline.replay.player import replay
from so101_governor.offline.tuning.glitches import sift
from so101_governor.offline.tuning.proposal import Proposal
from so101_governor.offline.tuning.survey import Survey

# One episode in four is held out; of a single episode, one stretch of `BLOCK` in four.
FOLDS = 4
BLOCK = 5.0  # s
HALVINGS = 4  # of the range in which a speed limit is searched for
LEAST_FRAMES = 10
# While speed limits are searched for, the limits that no speed would lift are off.
SPEEDS_ALONE = {"max_lead": 0.0, "contact.enabled": False}


@dataclass
class Score:
    """What became of honest frames."""

    bands: Counter[Band] = field(default_factory=Counter)
    engaging: int = 0  # slowed on purpose, and so counted apart
    # From a simulated arm only: a glitch or a stall would put a recorded one anywhere.
    lead: float = 0.0  # rad, at most

    @property
    def touched(self) -> int:
        """How many were clamped or rejected."""
        return self.bands.total() - self.bands[Band.PASSED]


class Tuner:
    """Surveys recordings once, and replays them for each set of limits that it tries."""

    def __init__(self, paths: Sequence[str], options: Options) -> None:
        self._paths, self._options = paths, options
        self.recordings = self._open(options)
        first = self.recordings[0]
        self._settings = settings = first.config.settings
        for recording in self.recordings:
            if recording.config.settings.joints != settings.joints:
                raise GovernorError("the recordings are of different joints; tune each by itself")
            if recording.trajectories:
                raise FileError(recording.path, "has trajectories; `tune` fits streamed commands")
        self._given = first.parameters
        self._stops = Description.read(self._given).arm(settings).limiting
        arm = (settings.joints[i] for i in settings.arm_indices)
        self._own_speeds = [f"joint.{name}.max_velocity" for name in arm]
        self._by_episode = len(paths) > 1 or len(list(islice(episodes(first.messages()), 2))) > 1
        self.held_out = f"one {'episode' if self._by_episode else f'{BLOCK:g} s'} in {FOLDS}"
        self._all, self._fitted = Survey(first.config), Survey(first.config)
        # For each recording, its first episode's number and the numbers of its glitched frames.
        self._surveyed: list[tuple[int, set[int]]] = []
        self._shaking: Counter[str] = Counter()  # frames, by joint
        self._scores: dict[tuple[tuple[str, float], ...], dict[str, Score]] = {}
        self._survey()
        self.glitches = sum(len(glitches) for _, glitches in self._surveyed)

    def tune(self, share: float) -> Proposal:
        """Return the limits that leave `share`, from 0 to 1, of the honest frames untouched."""
        shaking = [
            f"{name} shakes in {count} frames, reversing faster than any hand. That is a fault of"
            " the source, so no limit is fitted to it."
            for name, count in self._shaking.most_common()
        ]
        if self._all.frames < LEAST_FRAMES:
            few = f"only {self._all.frames} frames are free of glitches and shaking, too few to fit"
            raise GovernorError(f"{few}; {shaking[0] if shaking else '`replay` shows why'}")
        proposal = self._fit("all", share)
        kept, was = self.kept(proposal.values), self._settings.values()
        proposal.warnings += shaking + [
            f"{name} was {was[name]:g}, and now follows max_joint_velocity."
            for name in self._own_speeds
            if name in self._given.keys() - kept.keys() and was[name] != was["max_joint_velocity"]
        ]
        return proposal

    def unseen(self, share: float) -> Score | None:
        """Return how the held-out frames fare under limits fitted to the others, if any are."""
        if not LEAST_FRAMES <= self._fitted.frames < self._all.frames:
            return None
        return self.scores(self._fit("fitted", share).values)["held out"]

    def kept(self, values: Mapping[str, float]) -> dict[str, object]:
        """Return the given parameters that `values` leave standing."""
        replaced = {*values, *(self._own_speeds if "max_joint_velocity" in values else ())}
        return {name: value for name, value in self._given.items() if name not in replaced}

    def scores(self, values: Mapping[str, float]) -> dict[str, Score]:
        """Replay under `values`, and score the "fitted" frames, those "held out", and "all"."""
        if (key := tuple(values.items())) in self._scores:
            return self._scores[key]
        scores = self._scores[key] = {name: Score() for name in ("fitted", "held out", "all")}
        options = replace(self._options, parameters={**self.kept(values), **values}, overrides={})
        for recording, (first, glitches) in zip(self._open(options), self._surveyed, strict=True):
            episode, number = first - 1, -1
            steps = with_progress(replay(recording, options.relative), f"round {len(self._scores)}")
            for time, message, decision, arm, _ in steps:
                episode += message is not None and message.kind is Kind.EPISODE
                number += decision.band is not None
                if decision.band is None or number in glitches:
                    continue
                causes, sent = [clamp.cause for clamp in decision.clamps], decision.positions
                part = "held out" if self._is_held_out(episode, time) else "fitted"
                for score in (scores[part], scores["all"]):
                    if decision.reason is Reason.GAP or Cause.ENGAGE in causes:
                        score.engaging += 1
                        continue
                    score.bands[decision.band] += 1
                    if arm and sent and not recording.measured:
                        leads = (abs(sent[i] - arm[i]) for i in self._settings.arm_indices)
                        score.lead = max([score.lead, *leads])
        return scores

    def _survey(self) -> None:
        first = following = 0
        for index, recording in enumerate(self.recordings):
            if not index or recording.path != self.recordings[index - 1].path:
                first = following  # two arms of one recording share its episodes
            glitches: set[int] = set()
            self._surveyed.append((first, glitches))
            for frame in with_progress(sift(recording.messages(), self._settings), "surveying"):
                following = max(following, first + frame.episode + 1)
                self._shaking.update(frame.shaking)
                if not frame.honest:
                    glitches.add(frame.number)
                    continue
                self._all.add(frame)
                if not self._is_held_out(first + frame.episode, frame.message.time):
                    self._fitted.add(frame)

    def _is_held_out(self, episode: int, time: float) -> bool:
        return (episode if self._by_episode else int(time / BLOCK)) % FOLDS == 1

    def _fit(self, frames: str, share: float) -> Proposal:
        """Search for the tightest speed limits that touch few enough of these `frames`."""
        survey = self._all if frames == "all" else self._fitted

        def score(slack: float) -> Score:
            values = Proposal(survey, self._settings, self._stops, spare, slack).values
            return self.scores({**values, **SPEEDS_ALONE})[frames]

        spare = 0  # until it is known how many frames count, and which no speed limit would free
        loosest, low, high = score(1.0), 0.0, 1.0
        spare = math.floor(round((1.0 - share) * loosest.bands.total(), 6))
        # If the share is out of reach, looser limits would only weaken the guard.
        allowed = spare if loosest.touched <= spare else spare + loosest.touched
        for _ in range(HALVINGS if spare else 0):
            middle = (low + high) / 2
            low, high = (low, middle) if score(middle).touched <= allowed else (middle, high)
        proposal = Proposal(survey, self._settings, self._stops, spare, high)
        proposal.note_lead(score(high).lead)
        if self.recordings[0].config.contact:
            proposal.find_table()
        return proposal

    def _open(self, options: Options) -> list[Recording]:
        return [recording for path in self._paths for recording in open_recordings(path, options)]
