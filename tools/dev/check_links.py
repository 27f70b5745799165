"""Check that every relative link in the given Markdown pages leads to a file and a heading."""

import re
import sys
from collections import Counter
from pathlib import Path


def prose(page: Path) -> str:
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def anchors(page: Path) -> set[str]:
    """As GitHub makes them: a repeated one gets a number."""
    titles = re.findall(r"(?m)^#+ (.*)", prose(page))
    counts = Counter(re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles)
    return {f"{name}-{i}" if i else name for name, count in counts.items() for i in range(count)}


def leads_somewhere(page: Path, link: str) -> bool:
    file, _, anchor = link.partition("#")
    target = page.parent / file if file else page
    return target.exists() and (not anchor or anchor in anchors(target))


def main() -> int:
    broken = [
        f"{page}: {link} leads nowhere"
        for page in map(Path, sys.argv[1:])
        for link in re.findall(r"\]\(([^):\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
        if not leads_somewhere(page, link)
    ]
    for line in broken:
        print(line)
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
