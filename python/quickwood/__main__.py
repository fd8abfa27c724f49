from quickwood.cli import main

main()
