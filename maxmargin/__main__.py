"""`python -m maxmargin` is the `maxmargin` command."""

import sys

from maxmargin.cli import main

if __name__ == "__main__":
    sys.exit(main())
