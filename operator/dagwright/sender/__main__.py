from dagwright.sender.program import main

main()
