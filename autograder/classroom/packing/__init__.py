"""The zips that leave the instructor's machine."""
