from polygraft.cli.main import main

raise SystemExit(main())
