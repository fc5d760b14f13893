"""From a download to each student's notebooks. Reads only: nothing is extracted or changed."""
