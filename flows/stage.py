"""The command that DVC runs for a stage: `python -m chronorec.flows.stage NAME [VARIANT]`."""

import os
import sys

from .execution.fork_server import ADDRESS, ask_server
from .execution.lifetime import exit_with_owner

if __name__ == "__main__":
    exit_with_owner()
    if ADDRESS in os.environ:
        run = ask_server
    else:
        from .execution.stage_process import report_on as run
    # Every file is closed by then, and unloading torch in good order takes a third of a second.
    os._exit(run("@".join(sys.argv[1:])))
