"""The command line: one thin file per command. Commands import their work when they run."""
