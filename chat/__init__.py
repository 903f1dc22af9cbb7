"""The page on which people ask and save."""
