"""The `rul-jax` command, from a checkout: python launch.py --config=configs/pump.py"""

import sys

from rul_jax.cli import main

if __name__ == "__main__":
    sys.exit(main())
