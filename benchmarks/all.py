"""Run the benchmarks, and write what they print into the manual.

`python benchmarks/all.py` runs every one that the manual marks as <!-- NAME.py -->. Give names to
run only those. A benchmark with several places on a page prints a form feed between its parts.
"""

import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def refresh(page, name):
    print(f"Running {name}.py", flush=True)
    printed = subprocess.check_output([sys.executable, HERE / f"{name}.py"], encoding="utf-8")
    print(printed, flush=True)
    parts = (part.strip() for part in printed.split("\f"))
    places = re.compile(rf"(<!-- {name}\.py -->\n).*?(<!-- end -->)", re.DOTALL)
    text = places.sub(lambda place: f"{place[1]}{next(parts)}\n{place[2]}", page.read_text("utf-8"))
    page.write_text(text, "utf-8")


def main(chosen):
    pages = {
        name: page
        for page in sorted(HERE.parent.glob("docs/*.md"))
        for name in re.findall(r"<!-- (\w+)\.py -->", page.read_text("utf-8"))
    }
    if unknown := set(chosen) - set(pages):
        sys.exit(f"There is no benchmark {min(unknown)}. Choose from: {', '.join(pages)}.")
    for name in chosen or pages:
        refresh(pages[name], name)


if __name__ == "__main__":
    main(sys.argv[1:])
