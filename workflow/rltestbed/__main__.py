from rltestbed.cli import main

main()
