"""Draw the README's chart from what `benchmarks.speed --json` wrote.

python -m benchmarks.chart FIGURES.jsonl docs/speed.svg
"""

import json
import statistics
import sys
from pathlib import Path

from benchmarks.harness import FLOOR

CASES = {
    "llama3/english": "Llama 3",
    "qwen/english": "Qwen",
    "tekken/english": "Tekken",
    "gpt2/english": "GPT-2",
    "mistral/english": "Mistral",
    "distilbert/english": "DistilBERT",
    "t5-json/english": "T5",
    "xlmr-json/english": "XLM-R",
}
OURS, THEIRS, INK = "#1f6feb", "#9aa4b1", "#1f2328"
WIDTH, LEFT, LONGEST_BAR, BAR, TOP, GAP = 760, 140, 440, 18, 48, 14


def speeds(figures):
    """arrowtok's and the fastest peer's, each with its name."""
    ours, *peers = (
        (figures["MB"] / statistics.median(each["seconds"]), each["name"])
        for each in figures["outcomes"]
        if each["seconds"] and each["name"] != FLOOR
    )
    return ours, max(peers)


def draw(groups):
    scale = LONGEST_BAR / max(speed for bars in groups.values() for speed, _ in bars)
    height = TOP + len(groups) * (2 * BAR + GAP)
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" '
        f'font-family="sans-serif" font-size="13" fill="{INK}">'
    )
    yield f'<rect width="{WIDTH}" height="{height}" fill="white"/>'
    yield '<text x="12" y="26" font-size="15" font-weight="bold">'
    yield "MB of English text per second: a cold pass on one core, beside the fastest peer</text>"
    for index, (title, bars) in enumerate(groups.items()):
        top = TOP + index * (2 * BAR + GAP)
        yield f'<text x="{LEFT - 10}" y="{top + BAR + 4}" text-anchor="end">{title}</text>'
        for y, (speed, name), colour in zip((top, top + BAR), bars, (OURS, THEIRS), strict=True):
            length = round(speed * scale)
            yield f'<rect x="{LEFT}" y="{y}" width="{length}" height="{BAR - 2}" fill="{colour}"/>'
            yield f'<text x="{LEFT + length + 6}" y="{y + 13}">{speed:.0f} {name}</text>'
    yield "</svg>\n"


def main(source, destination):
    lines = Path(source).read_text("utf-8").splitlines()
    latest = {figures["case"]: figures for figures in map(json.loads, lines)}
    groups = {title: speeds(latest[case]) for case, title in CASES.items()}
    Path(destination).write_text("\n".join(draw(groups)), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
