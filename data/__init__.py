"""Study files, tables, datasets and result folders."""
