"""Small changes to a module's listing, of the kinds that a faulty compiler makes."""

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

# An instruction may become another of its family, which takes the same operands.
FAMILIES = [
    family.split()
    for family in [
        "OpFAdd OpFSub OpFMul OpFDiv OpFMod OpFRem",
        "OpIAdd OpISub OpIMul OpSDiv OpUDiv OpSMod OpSRem OpUMod OpBitwiseAnd OpBitwiseOr OpBitwiseXor",
        "OpShiftLeftLogical OpShiftRightLogical OpShiftRightArithmetic",
        "OpFOrdLessThan OpFOrdLessThanEqual OpFOrdGreaterThan OpFOrdGreaterThanEqual OpFOrdEqual OpFUnordNotEqual",
        "OpSLessThan OpSLessThanEqual OpSGreaterThan OpSGreaterThanEqual OpIEqual OpINotEqual",
        "OpULessThan OpULessThanEqual OpUGreaterThan OpUGreaterThanEqual OpIEqual",
        "OpLogicalAnd OpLogicalOr OpLogicalEqual OpLogicalNotEqual",
        "OpAny OpAll",
        "OpConvertSToF OpConvertUToF OpBitcast",
        "OpConvertFToS OpConvertFToU OpBitcast",
        "OpFNegate OpDPdx OpDPdy OpFwidth OpCopyObject",
        "OpSNegate OpNot OpBitCount OpBitReverse OpCopyObject",
        "OpLogicalNot OpTranspose OpCopyObject",
        "OpAtomicIAdd OpAtomicISub OpAtomicUMin OpAtomicUMax OpAtomicAnd OpAtomicOr OpAtomicXor OpAtomicExchange",
        "FAbs FSign Floor Ceil Trunc Round Fract Sin Cos Tan Atan Exp Log Exp2 Log2 Sqrt InverseSqrt Normalize Radians",
        "FMin FMax Pow Step Atan2 Reflect Cross",
        "FClamp FMix SmoothStep Fma FaceForward",
        "SMin SMax UMin UMax",
        "SAbs SSign FindILsb FindSMsb",
        "PackUnorm4x8 PackSnorm4x8",
        "PackUnorm2x16 PackSnorm2x16 PackHalf2x16",
        "UnpackUnorm2x16 UnpackSnorm2x16 UnpackHalf2x16",
    ]
]

BUILT_INS = [
    ["VertexIndex", "InstanceIndex"],
    ["GlobalInvocationId", "LocalInvocationId", "WorkgroupId", "NumWorkgroups"],
]


@dataclass(frozen=True)
class Line:
    """One instruction of `spirv-dis --raw-id`. A result's type is its first operand."""

    result: str | None
    op: str
    operands: tuple[str, ...]

    @staticmethod
    def parse(text: str) -> "Line":
        words = re.findall(r'"(?:\\.|[^"\\])*"|\S+', text)
        result, (op, *operands) = (words[0], words[2:]) if words[1:2] == ["="] else (None, words)
        return Line(result, op, tuple(operands))

    def with_operand(self, index: int, operand: str) -> "Line":
        return Line(self.result, self.op, (*self.operands[:index], operand, *self.operands[index + 1 :]))

    def __str__(self) -> str:
        return " ".join([*([self.result, "="] if self.result else []), self.op, *self.operands])


class Listing:
    """A module as lines."""

    def __init__(self, text: str) -> None:
        # A string, such as an embedded source, may span lines.
        self.lines = [Line.parse(line) for line in re.findall(r'(?:"(?:\\.|[^"\\])*"|[^"\n])+', text, re.DOTALL)]
        self.definitions = {line.result: line for line in self.lines if line.result}
        self.first_function = next(index for index, line in enumerate(self.lines) if line.op == "OpFunction")

    def type_of(self, operand: str) -> str | None:
        """The type of a value, and `label` for a block."""
        line = self.definitions.get(operand)
        if line is None or line.op.startswith("OpType") or line.op in ("OpExtInstImport", "OpFunction", "OpString"):
            return None
        return "label" if line.op == "OpLabel" else line.operands[0]


# Gives each line that the line at an index may become. None removes it.
Changes = Callable[[Listing, int], Iterator[Line | None]]


def opcodes(listing: Listing, index: int) -> Iterator[Line]:
    line = listing.lines[index]
    is_extended = line.op == "OpExtInst"
    name = line.operands[2] if is_extended else line.op
    family = next((family for family in FAMILIES if name in family), [])
    for other in (other for other in family if other != name):
        yield line.with_operand(2, other) if is_extended else Line(line.result, other, line.operands)


def swaps(listing: Listing, index: int) -> Iterator[Line]:
    line = listing.lines[index]
    for at, (left, right) in enumerate(zip(line.operands, line.operands[1:])):
        kind = listing.type_of(left)
        if index > listing.first_function and left != right and kind and kind == listing.type_of(right):
            yield line.with_operand(at, right).with_operand(at + 1, left)


def operands(listing: Listing, index: int) -> Iterator[Line]:
    """Takes the latest other value of the same type in place of an operand."""
    line = listing.lines[index]
    if index <= listing.first_function:
        return
    for at, operand in enumerate(line.operands):
        kind = listing.type_of(operand)
        earlier = (other.result for other in reversed(listing.lines[max(0, index - 60) : index]))
        alike = (other for other in earlier if other and other != operand and listing.type_of(other) == kind)
        if kind not in (None, "label") and (other := next(alike, None)):
            yield line.with_operand(at, other)


def constants(listing: Listing, index: int) -> Iterator[Line]:
    line = listing.lines[index]
    if line.op != "OpConstant" or "0x" in line.operands[1]:
        return
    is_float = listing.definitions[line.operands[0]].op == "OpTypeFloat"
    value = float(line.operands[1]) if is_float else int(line.operands[1])
    for other in {value + 1, value * 2, -value} - {value}:
        yield line.with_operand(1, str(other))


def components(listing: Listing, index: int) -> Iterator[Line]:
    line = listing.lines[index]
    if line.op in ("OpCompositeExtract", "OpCompositeInsert", "OpVectorShuffle"):
        for at, operand in enumerate(line.operands):
            if operand.isdigit():
                yield line.with_operand(at, str(int(operand) ^ 1))


def removals(listing: Listing, index: int) -> Iterator[None]:
    if listing.lines[index].op in ("OpStore", "OpImageWrite", "OpControlBarrier", "OpMemoryBarrier"):
        yield None


def decorations(listing: Listing, index: int) -> Iterator[Line | None]:
    line = listing.lines[index]
    if line.op not in ("OpDecorate", "OpMemberDecorate"):
        return
    at = 1 if line.op == "OpDecorate" else 2
    match line.operands[at:]:
        case ("Offset" | "ArrayStride" | "MatrixStride", number):
            others = [int(number) + change for change in (-16, -4, 4, 16)]
            yield from (line.with_operand(at + 1, str(other)) for other in others if other >= 0)
        case ("Location" | "Binding" | "Component", number):
            yield line.with_operand(at + 1, str(int(number) ^ 1))
        case ("RowMajor" | "ColMajor" as order,):
            yield line.with_operand(at, "RowMajor" if order == "ColMajor" else "ColMajor")
        case ("BuiltIn", name):
            alike = (other for group in BUILT_INS if name in group for other in group if other != name)
            yield from (line.with_operand(at + 1, other) for other in alike)
        case ("Flat" | "NoPerspective" | "Centroid" | "Coherent" | "NonUniform",):
            yield None


KINDS: dict[str, Changes] = {
    "another opcode": opcodes,
    "two operands swapped": swaps,
    "another operand": operands,
    "another constant": constants,
    "another component": components,
    "a store or barrier removed": removals,
    "a decoration": decorations,
}


@dataclass(frozen=True)
class Mutant:
    """A listing with one line changed. It need not be valid."""

    kind: str
    change: str
    text: str


def mutants(listing: Listing, rng: random.Random) -> Iterator[Mutant]:
    """Every mutant once: the kinds take turns, and each goes through its changes in a random order."""
    pending = []
    for kind, changes in KINDS.items():
        sites = [
            (index, new) for index in range(len(listing.lines)) for new in sorted(changes(listing, index), key=str)
        ]
        pending.append((kind, rng.sample(sites, len(sites))))
    rng.shuffle(pending)
    while pending := [(kind, sites) for kind, sites in pending if sites]:
        for kind, sites in pending:
            index, new = sites.pop()
            lines = [*listing.lines[:index], *([new] if new else []), *listing.lines[index + 1 :]]
            change = f"`{listing.lines[index]}` " + (f"becomes `{new}`" if new else "is removed")
            yield Mutant(kind, change, "".join(f"{line}\n" for line in lines))
