"""Arguments, progress and error messages. Heavy imports wait until a command runs."""
