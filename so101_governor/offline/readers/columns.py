"""Chooses the columns that hold the commands, the measured arm, the time and the episode.

A family with a word that is not known here, such as `*_temp`, is used only if a flag asks for it.
Where a header leaves doubt, a `ValueError` names the flag that settles it.
"""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from so101_governor.core.settings import Settings
from so101_governor.offline.readers import names
from so101_governor.offline.readers.families import Family, in_order, joint_families, pose_families
from so101_governor.offline.readers.names import COMMAND_WORDS, MEASURED_WORDS, some_of, words
from so101_governor.offline.replay.options import NONE, Options

KNOWN_WORDS = names.ROLE_WORDS | names.PLAIN_WORDS | set(names.UNIT_WORDS)
TIME_NAMES = ("time", "timestamp", "timestamps", "stamp", "t", "elapsed", "elapsedtime", "datetime")
# Failing those, the one column that has such a word, as `host_monotonic_s` does.
CLOCK_WORDS = {"time", "timestamp", "stamp", "elapsed", "monotonic", "clock", "epoch", "unix"}
EPISODE_NAMES = ("episodeindex", "episode", "episodeid", "episodeidx", "ep")


class Clock(NamedTuple):
    """The time column."""

    column: int
    unit: str  # what the header says, or ""
    guessed: bool = False  # its name only suggests a clock, and might be a duration's


def find_arms(
    header: Sequence[str], settings: Settings, options: Options
) -> list[tuple[Family, Family | None]]:
    """Return the commands and the measured positions of each arm."""
    every = range(len(header))
    found = joint_families(header, every, settings)
    usable = [f for f in found if not f.missing(settings) and f.words <= KNOWN_WORDS]
    commands = [f for f in usable if f.words & COMMAND_WORDS]
    measured = [f for f in usable if f.words & MEASURED_WORDS and f not in commands]
    plain = [f for f in usable if f not in measured + commands]
    if commands:  # beside a command, a plain `gripper.pos` or `pos6` is what the arm reported
        by_name = [f for f in plain if not f.by_order]
        measured = measured or by_name or plain * (len({f.arm for f in plain}) == len(plain))
    if options.commands:
        commands = _asked(header, "--commands", options.commands, settings)
    elif not commands:
        # A fault in the commands' header must not make commands of the measured columns.
        broken = any(f.missing(settings) and f.words <= KNOWN_WORDS - MEASURED_WORDS for f in found)
        poses = list(pose_families(header, every))
        asked = [f for f in poses if f.words & COMMAND_WORDS]
        poses = asked or [f for f in poses if not f.words & MEASURED_WORDS]
        commands = plain or poses or ([] if broken else measured)
    if not commands:
        raise ValueError(_no_commands(header, found, settings))
    if options.measured:
        none = options.measured.lower() == NONE
        measured = [] if none else _asked(header, "--measured", options.measured, settings)
    measured = [f for f in measured if all(f.columns != other.columns for other in commands)]
    arms = []
    for arm in sorted({family.arm for family in commands}):
        own = [f for f in measured if f.arm == arm or (options.measured and not arm)]
        command = _only("--commands", [f for f in commands if f.arm == arm])
        arms.append((command, _only("--measured", own) if own else None))
    return arms


def find_episode(header: Sequence[str]) -> list[int]:
    """Return the column that names each row's episode, if there is one."""
    stems = ["".join(words(name)) for name in header]
    return [stems.index(name) for name in EPISODE_NAMES if name in stems][:1]


def find_clock(header: Sequence[str], asked: str) -> Clock | None:
    """Return the column called `asked`, else the one that is named like a time."""
    named, clocks, chosen = [], [], []
    for column, parts in enumerate(map(words, header)):
        unit = names.TIME_UNIT_WORDS.get(parts[-1], "") if parts else ""
        # A row of units may repeat the one in the name.
        stem = "".join(part for part in parts if names.TIME_UNIT_WORDS.get(part) != unit)
        if stem in TIME_NAMES or (unit and not stem and len(parts[-1]) > 1):
            named.append((TIME_NAMES.index(stem or "datetime"), Clock(column, unit)))
        elif CLOCK_WORDS.intersection(parts):
            clocks.append(Clock(column, unit, guessed=True))
        if asked and words(asked) in (parts, parts[: -1 if unit else None]):
            chosen.append(Clock(column, unit))
    if asked and len(chosen) != 1:
        fault = f"--time-column {asked!r} names {len(chosen)} columns, not one"
        raise ValueError(f"{fault}; the columns are {some_of(header)}")
    found = chosen or [clock for _, clock in sorted(named)] or clocks * (len(clocks) == 1)
    return found[0] if found else None


def _asked(header: Sequence[str], flag: str, text: str, settings: Settings) -> list[Family]:
    """Return the families among the columns that a flag's comma-separated patterns match."""
    columns = [
        column
        for pattern in map(str.strip, text.lower().split(","))
        for column, name in enumerate(map(str.lower, header))
        if name == pattern or fnmatchcase(name, pattern) or name.startswith(pattern + ".")
    ]
    found = [f for f in joint_families(header, columns, settings) if not f.missing(settings)]
    found = [f for f in found if f.pattern == text.lower()] or found
    if flag == "--commands":
        found = found or list(pose_families(header, columns))
    if found := found or list(in_order(text, columns, (), settings)):
        return found
    raise ValueError(
        f"{flag} {text!r} matches {len(columns)} columns, and {len(settings.joints)} joints need"
        f" one each; the columns are {some_of(header)}"
    )


def _only(flag: str, families: list[Family]) -> Family:
    if len(families) > 1:
        choices = " or ".join(f"{flag} '{family.pattern}'" for family in families)
        raise ValueError(f"several sets of columns would do; choose with {choices}")
    return families[0]


def _no_commands(header: Sequence[str], found: list[Family], settings: Settings) -> str:
    if not found:
        return (
            f"no columns are named after the joints ({', '.join(settings.joints)}) or a pose; it"
            f" has {some_of(header)}. Name them in joint order with --commands A,B,C,..."
        )
    best = min(found, key=lambda f: (bool(f.words & MEASURED_WORDS), len(f.missing(settings))))
    if not best.missing(settings):
        return f"no columns are clearly positions; if these are, say --commands '{best.pattern}'"
    lack = f"the columns '{best.pattern}' lack {', '.join(best.missing(settings))}"
    return f"{lack}; fix the header, or list the joints with -p joints:=[...]"
