"""Deciding what a file holds from what it states, in the same way for every format.

matrices: arrays into series.  groups: a file's groups into one recording or several.
roles: which series is vibration.  blocks: a long table into channels and snapshots.
facts, clocks, rates: the sample rate.  capture: all of these in order.  choice: the channels to read.
"""
