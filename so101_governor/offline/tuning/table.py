"""Finds the table's height in recordings: the measured arm stops where the table is.

Commands alone do not show it, since people push a leader well below the follower's table.
"""

from collections.abc import Sequence

import numpy as np

from so101_governor.core.settings import NO_WALL, Settings
from so101_governor.offline.tuning.proposal import Proposal

NAME = "contact.table_height"
STRAYS = 1.0  # % of the measured heights, which may be bad readings
# The shapes give the height of the arm to about this.
ACCURACY = 0.003  # m
# Zeros that are off by a few degrees move the arm's lowest point by up to this.
ZERO_ERROR = 0.05  # m


def propose_table(
    proposal: Proposal, settings: Settings, heights: Sequence[tuple[float, float]]
) -> None:
    """Set the table's height, if the recordings show that it is wrong.

    Args:
        proposal: Takes the height, or a remark on why there is none.
        settings: Those in force.
        heights: For each frame, the lowest point of the measured and of the commanded arm.
    """
    was = settings.contact.table_height
    if was <= -NO_WALL:
        return
    if not heights:
        proposal.remarks.append(f"Without a measured arm, {NAME} cannot be found.")
        return
    measured, commanded = np.transpose(heights)
    lowest = float(np.percentile(measured, STRAYS))
    down = measured < lowest + ACCURACY
    # An arm that merely came no lower says nothing; one that was sent lower has met something.
    pressed = np.median((measured - commanded)[down]) > ACCURACY
    if lowest > was + ACCURACY and not pressed:
        proposal.remarks.append(f"The arm never presses on the table, so {NAME} stays {was:g}.")
    elif abs(lowest - was) > ZERO_ERROR:
        proposal.withhold(
            NAME,
            round(lowest, 3),
            f"The measured arm stops {abs(lowest):.3f} m {'above' if lowest > 0.0 else 'below'} the"
            " base. Unless the table is there, check the calibration, and what the arm pressed on.",
        )
    elif abs(lowest - was) > ACCURACY:
        comment = f"Was {was:g} m. The measured arm's lowest point stops here."
        proposal.set(NAME, round(lowest, 3), comment)
