"""Sets the `chronorec` command's clock ahead by the microseconds in the file CLOCK_FILE."""

import os
import sys
from pathlib import Path

if sys.orig_argv[1:] and sys.orig_argv[1].endswith("chronorec"):
    from chronorec.components.data import times

    real = times.now_micros
    times.now_micros = lambda: real() + int(Path(os.environ["CLOCK_FILE"]).read_text())
