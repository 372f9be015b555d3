"""Exports: tables for spreadsheets, and files for genetic evaluation."""
