from sdsp.cli.main import main

main()
