"""Steps: functions from record batch to record batch, which also work in `dataset.map`."""
