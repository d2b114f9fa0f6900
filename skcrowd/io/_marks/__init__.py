"""Read spans, boxes and text from tables and exports, and write them as JSON."""
