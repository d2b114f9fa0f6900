"""From bytes to cells: files of any kind, as tables of text or as JSON values."""
