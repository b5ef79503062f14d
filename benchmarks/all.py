"""Run the benchmarks, and write what they print into the manual.

`python benchmarks/all.py` runs every one that the manual marks as <!-- NAME.py -->. Give names to
run only those.
"""

import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
BLOCK = re.compile(r"(<!-- (\w+)\.py -->\n).*?(<!-- end -->)", re.DOTALL)


def main(chosen):
    def refreshed(block):
        if chosen and block[2] not in chosen:
            return block[0]
        print(f"Running {block[2]}.py", flush=True)
        printed = subprocess.check_output(
            [sys.executable, HERE / f"{block[2]}.py"], encoding="utf-8"
        )
        print(printed)
        return block[1] + printed + block[3]

    for page in sorted(HERE.parent.glob("docs/*.md")):
        text = page.read_text(encoding="utf-8")
        if (new := BLOCK.sub(refreshed, text)) != text:
            page.write_text(new, encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
