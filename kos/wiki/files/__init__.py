"""The files of a vault besides its pages: pictures, documents and the rest."""
