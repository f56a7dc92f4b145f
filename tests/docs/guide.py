"""Follows a guide from top to bottom: it copies each config, types each line, and expects the output that is shown."""

import re

import yaml

from tests.docs.pages import ROOT, tokens

# Another test covers these, and the reader has the product already.
INSTALLING = re.compile("python3 -m venv|pip install")
_SECONDS = re.compile(r"in [\d.]+ s\b")


def follow_guide(name, reader, *, exits=None, answers=None):
    """`exits` gives the exit status of each line that does not end with 0."""
    for block in tokens(ROOT / "docs/guides" / name):
        if block.type != "fence":
            continue
        if block.info == "yaml":
            reader.configure(yaml.safe_load(reader.own(block.content)))
        for line, shown in _commands(block):
            if not INSTALLING.match(line):
                said = reader.made_up(reader.run(line, (exits or {}).get(line, 0), (answers or {}).get(line)))
                assert missing_from(said, shown) == [], f"{line}\n{said}"


def missing_from(said, shown):
    """The shown lines that the output lacks in that order. `...` is any text, and times and spacing may differ."""
    remaining, missing = [_plain(line) for line in said.splitlines()], []
    for line in shown:
        pattern = ".*".join(re.escape(part.strip()) for part in _plain(line).split("..."))
        found = next((index for index, each in enumerate(remaining) if re.fullmatch(pattern, each)), None)
        if found is None:
            missing.append(line)
        else:
            del remaining[: found + 1]
    return missing


def _plain(line):
    return _SECONDS.sub("in no time", " ".join(line.split()))


def _commands(block):
    if block.info == "sh":
        yield from ((line, []) for line in block.content.splitlines())
    elif block.info == "console":
        for command in re.split(r"(?m)^\$ ", block.content)[1:]:
            line, *shown = command.splitlines()
            yield line, [each for each in shown if each != "..."]
