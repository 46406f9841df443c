"""The editor's server. Its page is that of `sceneshape.app`."""
