"""What is known of the user now, read from their statements: the profile for prompts, and all that About me shows."""
