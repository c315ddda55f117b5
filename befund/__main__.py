from befund.cli.main import main

main()
