"""File formats: bytes in, routes or graphs out."""
