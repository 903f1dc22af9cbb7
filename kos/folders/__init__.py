"""`sync`: follows a folder, and hands the files that change to the importer. It never writes to the folder."""
