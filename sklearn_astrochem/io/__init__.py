"""From an observer's file to our table: files, headers, cells and checks."""
