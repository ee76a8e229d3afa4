"""Files, folders and other libraries' objects to a `Definition`, and back."""
