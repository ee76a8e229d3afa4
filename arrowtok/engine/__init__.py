"""From text to tokens: runs a definition's components, once for each distinct span."""
