"""`rarebird serve`: scoring over HTTP. It needs the extra named `serve`."""
