"""`stream`: steps over an input of any size, a batch at a time."""
