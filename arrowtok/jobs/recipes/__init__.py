"""Jobs written down in TOML. The command line's flags are turned into the same form."""
