"""The kinds of judgement, a file for each, and the sections that describe them."""
