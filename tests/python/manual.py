"""The manual's pages, and the code in them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def sections(page):
    """Each heading's text and code blocks, under the name that a link gives it, such as `gpu.md#cuda-graphs`."""
    found = {}
    for part in re.split(r"(^```.*?^```$|^#+ [^\n]*)", page.read_text(), flags=re.MULTILINE | re.DOTALL)[1:]:
        if part.startswith("#"):
            anchor = re.sub(r"[^\w -]", "", part.lstrip("# ").lower()).replace(" ", "-")
            parts = found.setdefault(f"{page.name}#{anchor}", [])
        else:
            parts.append(part)
    return found


def blocks(language):
    """The code of each section that has some in that language, in the manual's order."""
    fence, found = f"```{language}\n", {}
    for page in PAGES:
        for name, parts in sections(page).items():
            if code := "".join(part[len(fence) : -3] for part in parts if part.startswith(fence)):
                found[name] = code
    return found


def recipes():
    """The Python blocks that are whole scripts, after the imports in the first."""
    python = blocks("python")
    sampling = [name for name in python if name.startswith("sampling.md#") and name != "sampling.md#resuming"]
    return {name: python[name] for name in [*sampling, "README.md#ringfeed"]}


def shell_lines():
    """The words of each line of the sh blocks, and of each command of the project's that the text quotes."""
    quoted = [span for page in PAGES for span in re.findall(r"`((?:\./dev|ringfeed) [^`]+)`", page.read_text())]
    return [shlex.split(line, comments=True) for line in [*"".join(blocks("sh").values()).splitlines(), *quoted]]


def calls(*program):
    """The arguments in each of those lines that runs the program."""
    size = len(program)
    lines = shell_lines()
    found = [words[at + size :] for words in lines for at in range(len(words)) if (*words[at : at + size],) == program]
    assert found, f"the manual never runs {program}"
    return found
