"""Built-in studies, and running listeners through them."""
