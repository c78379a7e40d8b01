#!/usr/bin/env python
"""The same as `rubric-oracle manage`."""

import sys

from oracle_site.cli import main

if __name__ == "__main__":
    main(["manage", *sys.argv[1:]], prog_name="rubric-oracle")
