"""Processes that do the API's heavy reads, so that it neither holds their memory nor waits on their Python."""
