from . import main

main(prog_name="rubric-oracle")
