from dagwright.cli.main import main

main(prog_name="dagwright")
