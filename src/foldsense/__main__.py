"""`python -m foldsense`."""

from foldsense.cli.main import main

main()
