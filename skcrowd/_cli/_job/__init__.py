"""The work behind the commands, in steps that they share."""
