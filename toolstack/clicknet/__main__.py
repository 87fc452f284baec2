import sys

from clicknet.cli import main

sys.exit(main())
