"""From each text's tokens to output rows: truncation, windows, templates and padding."""
