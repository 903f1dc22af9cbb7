from memproject.cli import main

main()
