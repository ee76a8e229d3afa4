from tests.jobs.folders import data

__all__ = ["data"]
