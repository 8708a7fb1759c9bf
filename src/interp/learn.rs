//! Facts that hold when a module runs on certain inputs, and perhaps on no others.
//!
//! No block is called dead if another implementation could enter it: where a branch depends on floats
//! or on the order of atomics, or where helper invocations get other inputs.

use super::{
    Leeway,
    dispatch::Setting,
    inputs::{Inputs, read_element},
    machine::Watcher,
    program::Program,
    seating::tells_pixels_apart,
    trace::Trace,
};
use crate::{
    analysis::Analyses,
    facts::Facts,
    format::proto::{
        Fact, FactBlockIsDead, FactConstantUniform, UniformBufferElementDescriptor, fact,
    },
    interp::interface::Place,
    ir::{Block, Function, IdMap, IdSet, Module, Scalar, Type},
};
use spirv::{Decoration, ExecutionModel, Op};

/// Every Case carries its facts, so a large buffer gives only its first numbers.
const UNIFORMS_PER_BUFFER: usize = 32;

/// How far the search for those goes into each array.
const ELEMENTS_PER_ARRAY: u32 = 4;

/// The known uniforms and the dead blocks that complete inputs add to `known`.
pub fn learn(module: &Module, analyses: &Analyses, inputs: &Inputs, known: &Facts) -> Vec<Fact> {
    let Ok(program) = Program::new(module, inputs) else { return Vec::new() };
    let uniforms =
        uniforms(&program, inputs, known).into_iter().map(fact::Fact::ConstantUniformFact);
    let dead = dead_blocks(&program, analyses, inputs, known).unwrap_or_default().into_iter();
    // A value in a dead block is irrelevant, so it can be in no synonym.
    let is_news = |block: &Block<'_>| {
        !known.is_dead(*block) && block.insts().all(|inst| known.data_of(inst.id()).len() == 0)
    };
    let dead = dead
        .filter(is_news)
        .map(|block| fact::Fact::BlockIsDeadFact(FactBlockIsDead { block_id: block.id().get() }));
    uniforms.chain(dead).map(|fact| Fact { fact: Some(fact) }).collect()
}

/// The bits of the scalars that each id is first given, as far as the run gets. Large values are
/// left out.
pub fn first_values(module: &Module, inputs: &Inputs) -> IdMap<Vec<u64>> {
    let Ok(program) = Program::new(module, inputs) else { return IdMap::default() };
    let mut trace = Trace { first_values: Some(IdMap::default()), ..Trace::new(&program) };
    _ = program.run_watched(Setting::on(inputs), &mut Watcher::Trace(&mut trace));
    trace.first_values.unwrap_or_default()
}

fn uniforms(program: &Program<'_>, inputs: &Inputs, known: &Facts) -> Vec<FactConstantUniform> {
    let (module, buffers) = (program.module, &program.globals.interface.buffers);
    let mut found = Vec::new();
    for buffer in buffers.iter().filter(|buffer| !buffer.is_storage) {
        let Place::Buffer(at, 0) = buffer.place else { continue };
        let block = module.def(buffer.variable).and_then(|variable| variable.ty()?.pointee());
        for (index, ty) in block.into_iter().flat_map(numbers).take(UNIFORMS_PER_BUFFER) {
            let Some(bits) = read_element(&program.globals, inputs, buffer.variable, &index) else {
                continue;
            };
            let element = UniformBufferElementDescriptor {
                descriptor_set: at.set,
                binding: at.binding,
                index,
            };
            let is_new = known.uniforms().iter().all(|uniform| uniform.element != element);
            let fact = FactConstantUniform {
                uniform_buffer_element_descriptor: Some(element),
                constant_word: Scalar::from_bits(ty, bits).words().to_vec(),
            };
            // A fact names its buffer by a binding, which other variables may share.
            if is_new && Facts::default().add_uniform(module, &fact).is_ok() {
                found.push(fact);
            }
        }
    }
    found
}

/// The paths and types of the numbers in a type, in order, but for those of relaxed precision.
fn numbers(root: Type<'_>) -> impl Iterator<Item = (Vec<u32>, Type<'_>)> {
    let mut pending = vec![(Vec::new(), root)];
    let next = move || {
        let (path, ty) = pending.pop()?;
        let count = ty.part_count().unwrap_or(0);
        let count = if ty.is_struct() { count } else { count.min(ELEMENTS_PER_ARRAY) };
        let module = ty.def().module();
        let is_exact =
            |&n: &u32| module.member_decoration(ty, n, Decoration::RelaxedPrecision).is_none();
        let parts = (0..count).rev().filter(is_exact);
        pending.extend(parts.filter_map(|n| Some(([&path[..], &[n]].concat(), ty.part(n)?))));
        Some((path, ty))
    };
    // Empty structs could make the walk long with nothing to show.
    std::iter::from_fn(next).take(1 << 12).filter(|(_, ty)| ty.is_int() || ty.is_float())
}

/// The blocks that no conforming implementation enters. None if that cannot be told.
fn dead_blocks<'m>(
    program: &Program<'m>,
    analyses: &Analyses,
    inputs: &Inputs,
    known: &Facts,
) -> Option<Vec<Block<'m>>> {
    // A variant may change such data, and a branch may depend on it.
    if known.has_irrelevant_data() {
        return None;
    }
    let module = program.module;
    let (mut trace, setting) =
        (Trace::new(program), Setting { leeway: Leeway::Any, ..Setting::on(inputs) });
    let outputs = program.run_watched(setting, &mut Watcher::Trace(&mut trace)).ok()?;
    // A compiler may rearrange float arithmetic that was exact here, and so take another branch.
    if outputs.stages.iter().any(|stage| !stage.steering.is_empty()) {
        return None;
    }
    let ran = program
        .steps
        .iter()
        .zip(&trace.seen)
        .filter(|(step, seen)| !seen.is_empty() && step.op == Op::Label);
    let entered: IdSet = ran.map(|(step, _)| step.inst.id()).collect();

    // Helper invocations run beside a fragment, and the trace does not follow them.
    let has_other_helpers = tells_pixels_apart(program, inputs);
    let calls = analyses.calls(module);
    let is_fully_run = |function: &Function<'_>| {
        // A variant may call a livesafe function with any arguments.
        !known.is_livesafe(*function)
            && calls.stages(*function).iter().all(|stage| match stage {
                Some(ExecutionModel::GLCompute | ExecutionModel::Vertex) => true,
                Some(ExecutionModel::Fragment) => !has_other_helpers,
                _ => false,
            })
    };
    let blocks = module.functions().filter(is_fully_run).flat_map(Function::blocks);
    Some(blocks.filter(|block| !entered.contains(&block.id())).collect())
}
