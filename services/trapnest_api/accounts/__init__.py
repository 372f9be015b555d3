"""Authentication and authorisation: accounts, sessions, API tokens and roles."""
