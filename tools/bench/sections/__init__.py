"""One module for each section of the report. Its `report` runs in the parent, and what that times runs in workers."""
