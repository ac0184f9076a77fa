"""The web pages of `dagwright ui`: rendered here from what `client` reads, and served on loopback."""
