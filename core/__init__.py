"""Infrastructure that every app uses: REST, SQL, Redis, encryption, thread pools and breakers."""
