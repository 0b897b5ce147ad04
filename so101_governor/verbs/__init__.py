"""The verbs of the command line, one module each: its flags, and what it prints."""
