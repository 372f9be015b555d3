"""Measures how fast sensors' readings are recorded, and what their evidence adds to the ledger."""
