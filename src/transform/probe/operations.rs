//! Chains of operations from the table that feed each other, as folders and peephole rules match them.

use super::{
    assembler::Value,
    builder::Builder,
    table::{Over, ROWS, Row, Size, Slot},
    types::{BOOL, Class, FLOAT, INT, Shape, Ty, UINT},
    values::{Domain, ids},
};
use crate::{ir::Opcode, transform::Features};
use spirv::{GlslStd450Op, Op};
use std::ops::Range;
use std::sync::LazyLock;

/// How many random instructions are tried in search of one with the wanted types.
const DRAWS: usize = 40;

/// Most folding rules are about plain arithmetic, so this percentage of a chain is drawn from that.
const PLAIN_PERCENT: usize = 25;

/// A folder must see through each way to put a value together, so this percentage is drawn from those.
const COMPOSITE_PERCENT: usize = 8;

/// About how many results a sweep has.
const SWEPT_SCALARS: u32 = 24;

/// The SpecIds to which the inputs of the empty seeds give values.
const OPEN_SPEC_IDS: Range<u32> = 700..708;

/// One instruction's opcode and types. `t`, `m` and `n` are its row's T, `Size::M` and `Size::N`.
#[derive(Clone, Copy)]
struct Instance {
    row: &'static Row,
    opcode: Opcode,
    t: Shape,
    m: u32,
    n: u32,
}

/// What a chain is made of.
pub struct Chain {
    /// How many more operations it gets.
    pub length: u32,
    /// How often an operand is no constant.
    pub variable_percent: usize,
    /// A value that takes the place of the first plain operand of its type.
    pub given: Option<Value>,
    /// Whether the given value may be any, so that every operation must be defined for any.
    is_open: bool,
    /// The operations so far. Folding rules often match an opcode under itself, so they are reused.
    operations: Vec<Instance>,
}

impl Chain {
    pub fn new(b: &Builder) -> Chain {
        let (length, variable_percent) =
            (b.choose.one_of([1, 1, 2, 2, 3, 4]), b.choose.one_of([0, 40, 60, 100]));
        Chain { length, variable_percent, given: None, is_open: false, operations: Vec::new() }
    }
}

/// A part that observes one chain.
pub fn write(b: &mut Builder) -> Option<()> {
    let mut chain = Chain::new(b);
    let is_plain = chain.length > 1 && b.choose.chance(PLAIN_PERCENT);
    let (row, opcode) = if is_plain { b.any_plain_opcode()? } else { b.any_opcode() };
    let instance = b.instance(row, opcode, None)?;
    let value = match b.choose.chance(15) {
        true => b.in_function(instance, &mut chain)?,
        false => b.operate(instance, &mut chain)?,
    };
    b.observe(&value)
}

/// A part that gives a few instructions of one row the same operands, several times over. A rule or a
/// formula may be wrong for one value, such as zero, and this tests many for little code.
pub fn write_sweep(b: &mut Builder) -> Option<()> {
    let (row, opcode) = b.any_opcode();
    let drawn = std::iter::repeat_with(|| b.instance(row, opcode, None)).take(3).flatten();
    let instance = drawn.max_by_key(|it| it.t.lanes)?;
    let mut opcodes = row.opcodes.to_vec();
    b.choose.shuffle(&mut opcodes);
    opcodes.truncate(3);
    let (ty, variable_percent) = (b.type_in(row.result, instance)?, b.choose.one_of([0, 0, 100]));
    for _ in 0..(SWEPT_SCALARS / ty.scalars() / opcodes.len() as u32).clamp(1, 4) {
        let mut chain = Chain { length: 1, variable_percent, ..Chain::new(b) };
        let (values, literals) = b.operands(instance, &mut chain)?;
        let words = [ids(&values), literals].concat();
        for &opcode in &opcodes {
            let value = b.compute(opcode, ty.clone(), &words);
            b.observe(&value)?;
        }
    }
    Some(())
}

/// A part that computes with a specialisation constant, to which the inputs may give any value.
pub fn write_specialised(b: &mut Builder) -> Option<()> {
    let spec_id = b.setting.spec_ids.next().filter(|id| OPEN_SPEC_IDS.contains(id))?;
    let given = b.any_specialised(b.choose.one_of([BOOL, INT, UINT, FLOAT]), Domain::Any, spec_id);
    b.observe_open_chain(given)
}

/// A part that computes with the value that the host hands over.
pub fn write_live(b: &mut Builder) -> Option<()> {
    let receiver = b.receiver.clone()?;
    let given = b.load(&receiver);
    b.observe_open_chain(given)
}

/// Whether an operand may be the result of another operation.
fn is_free(domain: Domain) -> bool {
    !matches!(domain, Domain::Below(_) | Domain::Low | Domain::High)
}

/// Whether no operands make an instruction undefined. Indices and shifts never come from a chain.
fn is_total(row: &Row, opcode: Opcode) -> bool {
    use {Domain::*, GlslStd450Op::*};
    row.operands.iter().all(|(_, domain)| matches!(domain, Any | Below(_) | Shift | Lane))
        && !matches!(
            opcode,
            Opcode::Core(Op::ConvertFToS) | Opcode::Glsl(MatrixInverse | FrexpStruct | ModfStruct)
        )
}

impl Builder {
    /// Observes a chain that starts from a value of which nothing is known.
    fn observe_open_chain(&mut self, given: Value) -> Option<()> {
        let like = given.ty.shape();
        let takes_it = |it: &Instance| {
            let mut operands = it.row.operands.iter();
            Some(it.t) == like && operands.any(|&(slot, _)| matches!(slot, Slot::T | Slot::Twin))
        };
        let instance = (0..DRAWS).find_map(|_| {
            let (row, opcode) = self.any_opcode();
            self.instance(row, opcode, like).filter(|it| is_total(row, opcode) && takes_it(it))
        })?;
        let mut chain = Chain { given: Some(given), is_open: true, ..Chain::new(self) };
        let value = self.operate(instance, &mut chain)?;
        chain.given.is_none().then(|| self.observe(&value))?
    }

    /// Each opcode gets the same chance, but for those that build composites and take them apart.
    fn any_opcode(&self) -> (&'static Row, Opcode) {
        static ALL: LazyLock<Vec<(&Row, Opcode)>> = LazyLock::new(|| {
            ROWS.iter()
                .flat_map(|row| row.opcodes.iter().map(move |&opcode| (row, opcode)))
                .collect()
        });
        if !self.choose.chance(COMPOSITE_PERCENT) {
            return ALL[self.choose.below(ALL.len())];
        }
        let is_composite = |(_, opcode): &&(&Row, Opcode)| {
            use Op::*;
            matches!(
                opcode,
                Opcode::Core(
                    CompositeConstruct | CompositeExtract | CompositeInsert | VectorShuffle
                )
            )
        };
        self.choose.pick(ALL.iter().filter(is_composite)).map_or(ALL[0], |it| *it)
    }

    fn any_plain_opcode(&self) -> Option<(&'static Row, Opcode)> {
        std::iter::repeat_with(|| self.any_opcode()).find(|(row, opcode)| {
            matches!(opcode, Opcode::Core(_))
                && row.result == Slot::T
                && matches!(
                    row.operands,
                    [(Slot::T | Slot::Twin, _)] | [(Slot::T | Slot::Twin, _), _]
                )
        })
    }

    /// An instruction whose T has these lanes and is of this kind, as far as its row allows.
    fn instance(&self, row: &'static Row, opcode: Opcode, like: Option<Shape>) -> Option<Instance> {
        use {Class::*, Over::*};
        let is_extended = row.result == Slot::Pair && row.over != Floats;
        if is_extended && !self.setting.features.contains(Features::EXTENDED_ARITHMETIC) {
            return None;
        }
        let classes: &[Class] = match row.over {
            Over::Signed | SignedWords if !self.unusually(30) => &[Class::Signed],
            Over::Unsigned | UnsignedWords if !self.unusually(30) => &[Class::Unsigned],
            OnlyUnsigned => &[Class::Unsigned],
            Floats | Singles => &[Float],
            Booleans => &[Bool],
            Numbers => &[Class::Signed, Class::Unsigned, Float],
            All => &[Class::Signed, Class::Unsigned, Float, Bool],
            _ => &[Class::Signed, Class::Unsigned],
        };
        let lanes = like.map(|it| it.lanes).filter(|lanes| row.lanes.contains(lanes));
        let lanes = lanes.unwrap_or(self.any_lanes().clamp(*row.lanes.start(), *row.lanes.end()));
        let scalar = match like {
            Some(like) if classes.contains(&like.class) => like,
            _ => self.any_width(classes[self.choose.below(classes.len())]),
        };
        let width = match row.over {
            Words | SignedWords | UnsignedWords => 32,
            _ if opcode == Opcode::Core(Op::QuantizeToF16) => 32,
            Singles => scalar.width.min(32),
            _ => scalar.width,
        };
        let [m, n] = [(); 2].map(|()| self.choose.between(2, 4));
        Some(Instance { row, opcode, t: scalar.wide(width).times(lanes), m, n })
    }

    /// The type in a slot. Some are drawn anew each time, and some slots are no one value.
    fn type_in(&self, slot: Slot, Instance { t, m, n, .. }: Instance) -> Option<Ty> {
        use Class::*;
        let size = |size| match size {
            Size::L => t.lanes,
            Size::M => m,
            Size::N => n,
        };
        let shape = match slot {
            Slot::Twin if self.unusually(25) => {
                Shape { class: if t.class == Signed { Unsigned } else { Signed }, ..t }
            }
            Slot::T | Slot::Twin => t,
            Slot::Scalar => t.times(1),
            Slot::Vector(lanes) => t.times(size(lanes)),
            Slot::Matrix(columns, rows) => {
                return Some(Ty::Matrix { column: t.times(size(rows)), count: size(columns) });
            }
            Slot::Bools => BOOL.times(t.lanes),
            Slot::Ints32 => self.choose.one_of([INT, UINT]).times(t.lanes),
            Slot::SignedInts => self.any_width(Signed).times(t.lanes),
            Slot::UnsignedInts => self.any_width(Unsigned).times(t.lanes),
            Slot::AnyFloats => self.any_width(Float).times(t.lanes),
            Slot::Resized => {
                let other = if t.width == 32 { self.any_width(t.class).width } else { 32 };
                (other != t.width).then_some(t.wide(other))?
            }
            Slot::Recast => {
                let other = self.any_width(self.choose.one_of([Signed, Unsigned, Float]));
                let other = other.times(t.lanes * t.width / other.width);
                ((1..=4).contains(&other.lanes) && other.size() == t.size() && other != t)
                    .then_some(other)?
            }
            Slot::Bool => BOOL,
            Slot::Int32 => self.choose.one_of([INT, UINT]),
            Slot::Fixed(shape) => shape,
            Slot::Pair => return Some(Ty::structure([t.into(), t.into()])),
            Slot::WithExponent => {
                return Some(Ty::structure([t.into(), INT.times(t.lanes).into()]));
            }
            Slot::LaneNumber | Slot::Picks | Slot::Pieces | Slot::Columns => return None,
        };
        Some(shape.into())
    }

    fn operate(&mut self, instance: Instance, chain: &mut Chain) -> Option<Value> {
        let (values, literals) = self.operands(instance, chain)?;
        let ty = self.type_in(instance.row.result, instance)?;
        Some(self.compute(instance.opcode, ty, &[ids(&values), literals].concat()))
    }

    /// [`Builder::operate`], with the last operation in a function that takes its operands.
    fn in_function(&mut self, instance: Instance, chain: &mut Chain) -> Option<Value> {
        let (values, literals) = self.operands(instance, chain)?;
        let ty = self.type_in(instance.row.result, instance)?;
        self.call(&ty, &values, |b, parameters| {
            Some(b.compute(instance.opcode, ty.clone(), &[ids(parameters), literals].concat()))
        })
    }

    /// The values that an instruction takes, and the literals after them.
    fn operands(
        &mut self,
        instance: Instance,
        chain: &mut Chain,
    ) -> Option<(Vec<Value>, Vec<u32>)> {
        let Instance { row, t, m, n, .. } = instance;
        chain.length = chain.length.saturating_sub(1);
        chain.operations.push(instance);
        let (mut wanted, mut literals) = (Vec::<(Ty, Domain)>::new(), Vec::new());
        for &(slot, domain) in row.operands {
            let parts = wanted.iter().map(|(ty, _)| ty.count()).max().unwrap_or(0).max(1);
            match (slot, domain) {
                (Slot::LaneNumber, _) => literals.push(self.choose.between(0, parts - 1)),
                (Slot::Picks, _) => {
                    literals.extend((0..t.lanes).map(|_| self.choose.between(0, m + n - 1)))
                }
                (Slot::Columns, _) => wanted.extend((0..m).map(|_| (t.into(), domain))),
                (Slot::Pieces, _) => {
                    let mut left = t.lanes;
                    while left > 0 {
                        let lanes = self.choose.between(1, left.min(t.lanes - 1));
                        wanted.push((t.times(lanes).into(), domain));
                        left -= lanes;
                    }
                }
                (_, Domain::Shift) => {
                    wanted.push((self.type_in(slot, instance)?, Domain::Below(t.width)))
                }
                (_, Domain::Lane) => {
                    wanted.push((self.type_in(slot, instance)?, Domain::Below(parts)))
                }
                _ => wanted.push((self.type_in(slot, instance)?, domain)),
            }
        }
        // Any operand may be the one that continues the chain.
        let (mut order, mut values) = (Vec::from_iter(0..wanted.len()), vec![None; wanted.len()]);
        self.choose.shuffle(&mut order);
        let mut sibling = None;
        for nth in order {
            let (ty, domain) = &wanted[nth];
            let twin = values.iter().flatten().find(|it: &&Value| it.ty == *ty).cloned();
            values[nth] = match twin {
                // Equal operands are where a comparison or a rule has its edge. In an open chain the
                // twin may be any value, so it cannot serve as an index or a shift.
                Some(twin) if (!chain.is_open || is_free(*domain)) && self.choose.chance(12) => {
                    Some(twin)
                }
                // Many rules match two operands that are made alike, as `a * b + a * c`.
                Some(twin) if is_free(*domain) && sibling.is_some() && self.choose.chance(40) => {
                    Some(self.operate(sibling?, chain).filter(|it| it.ty == *ty).unwrap_or(twin))
                }
                _ => {
                    let next = chain.operations.len();
                    let value = self.operand(ty, *domain, chain)?;
                    sibling = chain.operations.get(next).copied();
                    Some(value)
                }
            };
        }
        Some((values.into_iter().flatten().collect(), literals))
    }

    /// A value of a type: the result of a further operation while the chain has length, or a plain one.
    pub fn operand(&mut self, ty: &Ty, domain: Domain, chain: &mut Chain) -> Option<Value> {
        if chain.length > 0
            && is_free(domain)
            && self.choose.chance(80)
            && let Some(instance) = (0..DRAWS).find_map(|_| self.giving(ty, chain))
        {
            // What is left is shared with the operands that follow.
            let kept = self.choose.between(0, chain.length - 1);
            chain.length -= kept;
            let value = self.operate(instance, chain);
            chain.length += kept;
            return value;
        }
        Some(match chain.given.take_if(|given| given.ty == *ty && domain == Domain::Any) {
            Some(given) => given,
            None if self.choose.chance(chain.variable_percent) => self.any_variable(ty, domain),
            None => self.any_constant(ty, domain),
        })
    }

    /// Draws one instruction, and keeps it if its result has the type `ty`.
    fn giving(&self, ty: &Ty, chain: &Chain) -> Option<Instance> {
        let (row, opcode) = match self.choose.pick(&chain.operations) {
            Ok(earlier) if self.choose.chance(8) => (earlier.row, earlier.opcode),
            _ if self.choose.chance(PLAIN_PERCENT) => self.any_plain_opcode()?,
            _ => self.any_opcode(),
        };
        if chain.is_open && !is_total(row, opcode) {
            return None;
        }
        let mut instance = self.instance(row, opcode, ty.shape().or(ty.part(0).shape()))?;
        if let Ty::Matrix { count, .. } = *ty {
            instance.m = count;
        }
        (self.type_in(row.result, instance)? == *ty).then_some(instance)
    }
}
