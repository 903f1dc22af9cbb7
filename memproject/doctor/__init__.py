"""The `doctor` command: checks the set-up and says how to fix it. It downloads and migrates nothing."""
