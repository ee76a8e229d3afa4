"""Reading the output of a finished job back, with random access to its rows and its tokens."""
