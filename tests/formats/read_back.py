"""Checks pseudo-translated files with translate-toolkit, polib and msgfmt.

The argument is a JSON list of cases: the file before, the file after, and how many times
the translations contain the letter MARK.
"""

import codecs
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import polib
from lxml import etree
from translate.storage import tmx, xliff, xliff2

MARK = "ж"


def check_xml(before: Path, after: Path, marks: int) -> None:
    trees = [etree.parse(path).getroot() for path in (before, after)]
    store: Any = tmx.tmxfile if before.suffix == ".tmx" else xliff.xlifffile
    if trees[0].get("srcLang"):
        store = xliff2.Xliff2File
    old, new = (store.parsestring(path.read_bytes()).units for path in (before, after))
    assert len(old) == len(new)
    if store is not tmx.tmxfile:
        assert [str(unit.source) for unit in old] == [str(unit.source) for unit in new]
    counts = ["".join(tree.itertext()).count(MARK) for tree in trees]
    assert marks <= counts[1] <= counts[0] + marks, (counts, marks)


def check_po(before: Path, after: Path, marks: int) -> None:
    old, new = polib.pofile(str(before)), polib.pofile(str(after))
    assert [(entry.msgctxt, entry.msgid) for entry in old] == [
        (entry.msgctxt, entry.msgid) for entry in new
    ]
    texts = [(entry, entry.msgstr + "".join(entry.msgstr_plural.values())) for entry in new]
    assert sum(text.count(MARK) for _, text in texts) == marks
    assert all(entry.fuzzy for entry, text in texts if MARK in text)
    assert compiles(after) or not compiles(before)


def compiles(path: Path) -> bool:
    command = ["msgfmt", "--check-format", "--use-fuzzy", "-o", "-", str(path)]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def check_subtitles(before: Path, after: Path, marks: int) -> None:
    def read(path: Path) -> str:
        data = path.read_bytes()
        is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return data.decode("utf-16" if is_utf16 else "utf-8", errors="replace")

    def timings(path: Path) -> list[str]:
        return [line for line in read(path).splitlines() if "-->" in line]

    assert timings(before) == timings(after)
    assert read(after).count(MARK) == marks


def main() -> None:
    checks = {
        ".po": check_po,
        ".pot": check_po,
        ".srt": check_subtitles,
        ".vtt": check_subtitles,
    }
    for case in json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")):
        before, after = Path(case["before"]), Path(case["after"])
        try:
            checks.get(before.suffix, check_xml)(before, after, case["marks"])
        except Exception:
            print(f"in {before}:", file=sys.stderr)
            raise


if __name__ == "__main__":
    main()
