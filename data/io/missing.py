"""What programs write where there is no value."""

import pandas as pd

# In lower case. They come from BIDS, R, pandas, Python, Excel, SPSS, JavaScript and E-Prime.
MISSING = frozenset(
    {"", "n/a", "na", "nan", "<na>", "none", "#n/a", "#null!", ".", "null", "undefined"}
    | {"?", "n.a.", "missing", "#nv", "#value!", "#div/0!", "#ref!", "#num!"}
)


def is_missing(text: str) -> bool:
    """Whether a cell is empty or holds a missing-value code, in any letter case."""
    return text.strip().lower() in MISSING


def are_missing(cells: pd.Series) -> pd.Series:
    """`is_missing` for a column of text."""
    return cells.isin([text for text in cells.unique().tolist() if is_missing(text)])
