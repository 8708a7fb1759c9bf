"""The conformance data, and just enough reading of modules and sequences to count what they hold."""

import array
import shutil

from .process import ROOT

CONFORMANCE = ROOT / "tests/data/conformance"


def long_runs():
    """Each whole run of spirv-fuzz, as its shader and its sequence."""
    sequences = sorted(CONFORMANCE.glob("long/*.transformations"))
    return [(CONFORMANCE / f"shaders/{path.name.split('.')[1]}.spv", path) for path in sequences]


def shaders_without_facts(folder):
    """Copies the conformance shaders to a folder, without the facts that lie beside them."""
    folder.mkdir(exist_ok=True)
    shaders = sorted(CONFORMANCE.glob("shaders/*.spv"))
    return [folder / path.name for path in shaders if shutil.copy(path, folder)]


def sequence_length(path):
    """How many transformations a binary sequence has. Each is a tag, a length and that many bytes."""
    data, at, count = path.read_bytes(), 0, 0
    while at < len(data):
        at, length, shift = at + 1, 0, 0
        while shift == 0 or data[at - 1] & 0x80:
            length |= (data[at] & 0x7F) << shift
            at, shift = at + 1, shift + 7
        at, count = at + length, count + 1
    return count


def opcodes(path):
    """The opcode of each instruction of a module."""
    words, at = array.array("I", path.read_bytes()), 5
    while at < len(words):
        yield words[at] & 0xFFFF
        at += words[at] >> 16
