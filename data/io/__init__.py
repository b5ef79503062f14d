"""Reading and writing files: text, tables and result folders."""
