"""Recognising what must not be published: dates, times of day, and names of people and machines."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = re.compile(
    rf"""(?<![\d.]) (
        (19|20)\d\d [-/._] \d\d? [-/._] \d\d?
        | \d\d? [-/] \d\d? [-/] \d\d | \d\d? \. \d\d? \. (19|20)\d\d
        | \d\d? (st|nd|rd|th)? [-\s_.]* {_MONTH} [-\s_.,]* \d\d | \b{_MONTH} [-\s_.]+ \d\d
        | (19|20)\d\d [-_] {_MONTH}
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_OTHER_VALUES = re.compile(
    r"""\d [:h] [0-5]\d (?!\d)                          # a time of day
    | (?<![\d.]) (19|20)\d\d (0\d|1[0-2]) [0-3]\d (\d{4}|\d{6})? (?![\d.])   # 20260131
    | ^ 1\d{9} (\d{3})? (\.\d+)? $                      # Unix time, in s or ms
    | \b \d{1,3} (\.\d{1,3}){3} \b | \w@\w | ://        # addresses
    | \b [a-z]:[\\/] | \\\\ | /(home|users|mnt|media|volumes)/""",
    re.IGNORECASE | re.VERBOSE,
)
_PRIVATE_WORDS = {
    *("date", "datetime", "dob", "birth", "birthday", "birthdate", "timestamp", "timezone", "utc"),
    *("host", "hostname", "machine", "computer", "pc", "workstation", "station", "device", "ip"),
    *("browser", "agent", "useragent", "os", "platform", "path", "logfile", "filename", "url"),
    *("user", "username", "experimenter", "operator", "surname", "initials", "email", "phone"),
    *("address", "postcode", "prolific", "worker", "workerid", "sona", "mrn", "token"),
}
_PRIVATE_NAMES = re.compile(
    r"(first|last|full|participant|subject|computer|machine|host)?name|\w+date|expstart"
    r"|session(start)?(date)?time\w*|participant\w*(id|code)|datafile\w*|clockinformation"
)


def is_private(name: str, values: Iterable[object]) -> bool:
    """Whether a column or a key may tell when, where or who, by its name or by any value."""
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
    words = words[words[:1] == ["source"] :]
    return bool(
        _PRIVATE_WORDS.intersection(words)
        or _PRIVATE_NAMES.fullmatch("".join(words))
        or any(DATE.search(text) or _OTHER_VALUES.search(text) for text in set(map(str, values)))
    )


def without_private(entries: Mapping[str, Any]) -> dict[str, Any]:
    """A JSON object without its private keys, at any depth."""
    return {
        key: without_private(value) if isinstance(value, dict) else value
        for key, value in entries.items()
        if not is_private(key, [] if isinstance(value, dict) else [value])
    }
