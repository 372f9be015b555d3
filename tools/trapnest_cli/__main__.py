"""`python -m trapnest_cli` is the `trapnest` command."""

import sys

from trapnest_cli.main import main

sys.exit(main())
