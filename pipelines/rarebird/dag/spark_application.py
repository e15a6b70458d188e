"""The file that spark-submit runs."""

from rarebird.cli import main

if __name__ == "__main__":
    main()
