from gpubench.cli.main import main

main(prog_name="gpubench")
