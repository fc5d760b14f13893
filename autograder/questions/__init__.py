"""Questions that are sharper than "error or success?". Each is marked by running its case."""
