import sys

from clexporter.cli.main import main

sys.exit(main())
