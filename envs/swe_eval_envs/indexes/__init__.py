"""The package indexes that a user has configured, and how builds reach them without their credentials."""
