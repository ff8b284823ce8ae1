from autoprompt.cli.main import main

main()
