from bugbot.cli.main import main

main()
