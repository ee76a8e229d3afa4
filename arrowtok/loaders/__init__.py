"""Loading a `Definition` from files, folders and other libraries' objects, and saving one."""
