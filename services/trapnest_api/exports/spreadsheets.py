"""Re-exports names that are defined elsewhere."""

from trapnest.spreadsheets import spreadsheet_csv_file as spreadsheet_csv_file
