from yk.cli import main

main()
