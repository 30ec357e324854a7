"""From a stack of scans to a spreadsheet: rosters, rows, and the doubts among them."""
