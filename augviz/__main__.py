from augviz.cli import main

main()
