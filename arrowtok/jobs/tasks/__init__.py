"""The pieces of a job that executors run. Each leaves its files and a record, or nothing."""
