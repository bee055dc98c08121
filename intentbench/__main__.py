from intentbench.cli.app import main

main()
