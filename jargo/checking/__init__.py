"""What the checks of native requests share.

Nothing here imports the repair, the schema fitting or a writer. The checks are written apart so that they can judge
what those produce.
"""
