"""The stages by which an observer's table is read: files, headers, numbers, cells and values."""
