"""`python -m so101_governor` is `so101-governor`."""

import sys

from so101_governor.cli import main

sys.exit(main())
