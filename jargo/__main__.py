import sys

from jargo.cli import main

sys.exit(main())
