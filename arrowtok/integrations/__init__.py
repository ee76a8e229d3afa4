"""Where arrowtok plugs into other libraries: one module for each."""
