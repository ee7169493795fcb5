from hearsay_tui.cli import main

main()
