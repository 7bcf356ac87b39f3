"""What every topic needs: checks of arguments, jobs, and text for people."""

import os

# The process that imported the package. Any other is a forked child of it.
FIRST_PROCESS = os.getpid()
