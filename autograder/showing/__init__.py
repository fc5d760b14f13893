"""Text, HTML, plots and graph pictures."""
