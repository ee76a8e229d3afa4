"""The output formats. Each writes a task's rows as a part, and makes the parts a whole."""
