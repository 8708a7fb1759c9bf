//! Moves a region into a new function. What the region uses becomes parameters, and what it
//! defines for later code returns in a struct.

use super::{debug_info, function_header, has_binding_decoration, return_of, signature};
use crate::transform::{prelude::*, region::Region};

/// A value that crosses the region's border.
#[derive(Clone, Copy)]
pub struct Crossing {
    ty: Id,
    /// Its id in the caller, which it had before.
    outer: Id,
    inner: Id,
}

pub struct Site {
    entry: BlockRef,
    exit: BlockRef,
    blocks: Vec<BlockRef>,
    inputs: Vec<Crossing>,
    outputs: Vec<Crossing>,
    void: Id,
}

impl Transformation for OutlineFunction {
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        let mut ids = vec![
            self.new_function_struct_return_type_id,
            self.new_function_type_id,
            self.new_function_id,
            self.new_function_region_entry_block,
            self.new_caller_result_id,
            self.new_callee_result_id,
        ];
        ids.extend(self.input_id_to_fresh_id.values().chain(self.output_id_to_fresh_id.values()));
        ids
    }

    fn complete(&mut self, cx: Context<'_>, fresh: &mut dyn FnMut() -> u32) {
        if let Ok(region) = cx.region(self.entry_block, self.exit_block) {
            self.input_id_to_fresh_id.complete(region.inputs(), fresh);
            self.output_id_to_fresh_id.complete(region.outputs(), fresh);
        }
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let region = cx.region(self.entry_block, self.exit_block)?;
        let [inputs, outputs] = outlinable(cx, &region)?;
        let crossings = |defs: Vec<Inst<'_>>, map: IdMap<Id>| {
            let cross = |def: Inst<'_>| {
                let inner = *map.get(&def.id()).ok_or(Refusal::of(def, "has no fresh id"))?;
                Ok(Crossing { ty: def.type_id(), outer: def.id(), inner })
            };
            defs.into_iter().map(cross).collect::<Result<Vec<_>, _>>()
        };
        Ok(Site {
            entry: region.entry.handle(),
            exit: region.exit.handle(),
            blocks: region.blocks().map(Block::handle).collect(),
            inputs: crossings(inputs, self.input_id_to_fresh_id.to_map())?,
            outputs: crossings(outputs, self.output_id_to_fresh_id.to_map())?,
            void: cx.void_type().or_refuse("the void type is missing")?.id(),
        })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let caller = edit.block(site.entry).function().id();
        let (callee, returns) = self.declare_callee(&site, edit);
        let ending = self.move_region(&site, callee, edit);

        let call = Instruction::value(Op::FunctionCall, returns, self.new_caller_result_id);
        let arguments = site.inputs.iter().map(|input| input.outer);
        edit.append(site.entry, call.ids([self.new_function_id]).ids(arguments));
        for (member, output) in (0..).zip(&site.outputs) {
            let unpack = Instruction::value(Op::CompositeExtract, output.ty, output.outer);
            edit.append(site.entry, unpack.ids([self.new_caller_result_id]).literals([member]));
        }
        ending.into_iter().for_each(|inst| _ = edit.append(site.entry, inst));
        edit.rename_in_successors(site.entry, self.exit_block.into());

        edit.inherit_dead(self.new_function_region_entry_block, self.entry_block);
        if edit.facts.is_livesafe(caller) {
            edit.facts.add_livesafe(self.new_function_id);
        }
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let ready = p.find_region(|region| {
            let code = || region.insts().filter(|inst| inst.op() != Op::CompositeExtract);
            require(code().nth(2).is_some(), "it holds little more than a call")?;
            outlinable(p.cx(), region).map(|_| (region.entry.id(), region.exit.id()))
        });
        let (entry, exit) = match ready {
            Ok(region) if p.chance(40) => region,
            _ => p.new_outlinable_region().or(ready)?,
        };
        if p.target() == Target::Naga {
            let inputs = p.cx().region(entry, exit)?.inputs();
            let has_handle =
                inputs.iter().any(|def| def.ty().is_some_and(|ty| ty.holds(Holds::OPAQUE)));
            require(!has_handle, "naga passes images and samplers by pointer only")?;
        }
        p.apply(OutlineFunction {
            entry_block: entry.get(),
            exit_block: exit.get(),
            new_function_struct_return_type_id: p.fresh(),
            new_function_type_id: p.fresh(),
            new_function_id: p.fresh(),
            new_function_region_entry_block: p.fresh(),
            new_caller_result_id: p.fresh(),
            new_callee_result_id: p.fresh(),
            ..Default::default()
        })
    }
}

impl OutlineFunction {
    /// Adds the new function with its types and parameters, and also gives its return type.
    fn declare_callee(&self, site: &Site, edit: &mut Edit<'_>) -> (FuncRef, Id) {
        let mut returns = site.void;
        if !site.outputs.is_empty() {
            returns = self.new_function_struct_return_type_id.into();
            let members = site.outputs.iter().map(|output| output.ty);
            edit.declare(Instruction::untyped(Op::TypeStruct, returns).ids(members));
        }
        let signature = Instruction::untyped(Op::TypeFunction, self.new_function_type_id);
        let signature = signature.ids([returns]).ids(site.inputs.iter().map(|input| input.ty));
        let existing = edit.type_like(signature.clone()).map(Type::id);
        let signature_id = existing.unwrap_or(signature.id());
        if existing.is_none() {
            edit.declare(signature);
        }
        let callee =
            edit.add_function(function_header(returns, self.new_function_id, signature_id));
        for input in &site.inputs {
            edit.add_parameter(callee, input.ty, input.inner);
            edit.inherit_irrelevant_pointee(input.inner, input.outer);
        }
        (callee, returns)
    }

    /// Moves the region's code into the callee and leaves the entry empty. It gives the exit's
    /// merge instruction and terminator, which stay with the caller.
    fn move_region(&self, site: &Site, callee: FuncRef, edit: &mut Edit<'_>) -> Vec<Instruction> {
        let crossings = site.inputs.iter().chain(&site.outputs);
        let mut map: IdMap<Id> = crossings.map(|value| (value.outer, value.inner)).collect();
        map.insert(self.entry_block.into(), self.new_function_region_entry_block.into());
        let rename = |id: Id| map.get(&id).copied().unwrap_or(id);

        let mut ending = Vec::new();
        for &old in &site.blocks {
            let block = edit.block(old);
            let (label, body_len) = (block.id(), block.end().position() - 1);
            let handles: Vec<_> = block.insts().map(Inst::handle).collect();
            let mut insts: Vec<_> = handles.into_iter().rev().map(|i| edit.remove(i)).collect();
            insts.reverse();
            if old != site.entry {
                edit.remove_block(old);
            }
            if old == site.exit {
                ending = insts.split_off(body_len);
                insts.extend(self.return_of_outputs(site));
            }
            let new = edit.append_block(callee, rename(label));
            for mut inst in insts {
                inst.set_id(rename(inst.id()));
                inst.map_ids(rename);
                edit.append(new, inst);
            }
        }
        ending
    }

    fn return_of_outputs(&self, site: &Site) -> Vec<Instruction> {
        if site.outputs.is_empty() {
            return vec![return_of(None)];
        }
        let (ty, id) = (self.new_function_struct_return_type_id, self.new_callee_result_id);
        let pack = Instruction::value(Op::CompositeConstruct, ty, id);
        vec![pack.ids(site.outputs.iter().map(|output| output.inner)), return_of(Some(id.into()))]
    }
}

/// The inputs and outputs of a region that can become a function.
fn outlinable<'m>(cx: Context<'m>, region: &Region<'m>) -> Result<[Vec<Inst<'m>>; 2], Refusal> {
    let (entry, exit) = (region.entry, region.exit);
    // The new function would pass for livesafe without the guards that stay behind.
    cx.strictly(|| !cx.facts.is_livesafe(entry.function()), "the function is livesafe")?;
    require(!entry.is_loop_header(), "the region's entry heads a loop")?;
    let is_tied = |inst: Inst<'_>| inst.op().leads_block() || debug_info::names_its_function(inst);
    require(!entry.insts().any(is_tied), "a phi, a variable or debug information ties the entry")?;
    let has_role = exit.merge_of().or(exit.continue_of()).is_some();
    require(!has_role, "the region's exit is a merge block or a continue target")?;
    require(region.stray_targets(cx).next().is_none(), "an unreachable block enters the region")?;

    let (inputs, outputs) = (region.inputs(), region.outputs());
    let count = inputs.len().max(outputs.len());
    require(count <= signature::MAX_PARAMETERS, "too many values cross the region's border")?;
    for &def in &inputs {
        let input = cx.value(def)?.available_at(entry.start())?.copyable()?;
        input.such_that(is_passable(def), "is a pointer, but no variable or parameter")?;
    }
    for &def in &outputs {
        let output = cx.value(def)?.available_at(exit.end())?.plain()?;
        output.such_that(output.ty.depth() < 32, "nests too deeply")?;
    }
    cx.strictly(
        || !inputs.iter().chain(&outputs).any(|&def| has_binding_decoration(cx, def)),
        "a decoration would be lost",
    )?;
    Ok([inputs, outputs])
}

fn is_passable(def: Inst<'_>) -> bool {
    matches!(def.op(), Op::Variable | Op::FunctionParameter)
        || !def.ty().is_some_and(Type::is_pointer)
}

impl Proposer<'_> {
    /// Splits blocks to make a region, which is likely to be fit for outlining.
    fn new_outlinable_region(&mut self) -> Result<(Id, Id), Refusal> {
        // A derived pointer cannot cross the border, so it may come along only if it stays in its
        // block. Whether a split then parts it from a user shows afterwards.
        let (entry, exit) = self.new_region(|cx, inst| {
            let strays = |def: Inst<'_>| !is_passable(def) && def.block() != inst.block();
            !inst.function().is_some_and(|function| cx.facts.is_livesafe(function))
                && !inst.id_operands().filter_map(Use::def).any(strays)
        })?;
        outlinable(self.cx(), &self.cx().region(entry, exit)?).map(|_| (entry, exit))
    }
}
