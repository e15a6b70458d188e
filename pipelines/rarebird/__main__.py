from rarebird.cli import main

main()
