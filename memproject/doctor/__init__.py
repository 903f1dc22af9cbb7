"""`doctor`: looks at each part of the set-up and says how to mend it. It downloads and migrates nothing."""
