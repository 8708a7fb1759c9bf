//! Runs of blocks that control enters only at the top and leaves only at the bottom.
//!
//! The exit's merge instruction and terminator belong to the code around the region: they stay
//! behind when it moves, and are not copied with it.

use super::{control::splittable, prelude::*};
use smallvec::SmallVec;

/// How many blocks and constructs in a row a proposed region spans at most.
const MAX_STRIDES: usize = 6;

/// The blocks that an entry dominates and an exit post-dominates, with whole constructs only.
pub struct Region<'m> {
    /// The first block to run. It is no merge block or continue target.
    pub entry: Block<'m>,
    /// The last block to run. It may be the entry, and may head a selection that lies outside.
    pub exit: Block<'m>,
    blocks: Vec<Block<'m>>,
}

impl<'m> Context<'m> {
    /// The region from one block to another. Blocks that nothing reaches may still branch into
    /// it: see [`Region::stray_targets`].
    pub fn region(self, entry: impl Into<Id>, exit: impl Into<Id>) -> Result<Region<'m>, Refusal> {
        let region = Region::span(self, self.block(entry)?, self.block(exit)?)?;
        let (entry, exit) = (region.entry, region.exit);
        require(!exit.is_loop_header(), "the region's exit heads a loop")?;
        let flow = self.flow(entry.function());
        // Only its own blocks and those that name one of them can break these rules.
        let namers = region.blocks().flat_map(|block| block.label().uses());
        let namers = namers.filter(|u| u.user.op() != Op::Phi).filter_map(|u| u.user.block());
        let outer = namers.filter(|&block| !region.contains(block));
        for block in outer.chain(region.blocks()) {
            let mut declared = block.merge_block().into_iter().chain(block.continue_target());
            let is_inner = block != exit && region.contains(block);
            if declared.any(|named| region.contains(named) != is_inner) {
                return Err(Refusal::of(block, "heads a construct across the region's border"));
            }
            let enters = |to: &Block<'_>| region.contains(*to) && (*to != entry || block == exit);
            if !is_inner
                && block.successors().iter().any(enters)
                && flow.is_structurally_reachable(block)
            {
                return Err(Refusal::of(block, "branches into the middle of the region"));
            }
        }
        Ok(region)
    }
}

impl<'m> Region<'m> {
    /// The blocks between two, if only the exit leaves them.
    fn span(cx: Context<'m>, entry: Block<'m>, exit: Block<'m>) -> Result<Self, Refusal> {
        let flow = cx.flow(entry.function());
        require(flow.dominates(entry, exit), "the region's entry does not dominate its exit")?;
        let rejoins = flow.post_dominates(exit, entry);
        require(rejoins, "the region's exit does not post-dominate its entry")?;
        let is_between = |&b: &Block<'_>| flow.dominates(entry, b) && flow.post_dominates(exit, b);
        // No block is listed before one that dominates it.
        let later = (entry.position()..).map_while(|position| entry.function().block_at(position));
        let blocks = later.filter(is_between).collect();
        let region = Region { entry, exit, blocks };
        let leaves = |block: &Block<'_>| block.successors().iter().any(|&to| !region.contains(to));
        let leak = region.blocks().find(|block| *block != exit && leaves(block));
        leak.map_or(Ok(region), |block| {
            Err(Refusal::of(block, "leaves the region before its exit"))
        })
    }

    /// The blocks, as listed. The entry is first, but the exit need not be last.
    pub fn blocks(&self) -> impl Iterator<Item = Block<'m>> + Clone + '_ {
        self.blocks.iter().copied()
    }

    /// Whether a block is one of them.
    pub fn contains(&self, block: Block<'_>) -> bool {
        let found = self.blocks.binary_search_by_key(&block.position(), |b| b.position());
        found.is_ok_and(|index| self.blocks[index].handle() == block.handle())
    }

    /// Whether an instruction is in a block of the region, and is not how the exit ends.
    pub fn holds(&self, inst: Inst<'_>) -> bool {
        let ends = inst.op().is_terminator() || inst.op().is_merge();
        inst.block().is_some_and(|block| self.contains(block) && !(ends && block == self.exit))
    }

    /// The instructions that it [holds](Region::holds), as listed and without labels.
    pub fn insts(&self) -> impl Iterator<Item = Inst<'m>> + Clone + '_ {
        self.blocks().flat_map(Block::insts).filter(|&inst| self.holds(inst))
    }

    /// The blocks of the region that an unreachable block branches to.
    pub fn stray_targets(&self, cx: Context<'m>) -> impl Iterator<Item = Block<'m>> + '_ {
        let flow = cx.flow(self.entry.function());
        self.blocks().filter(move |b| b.predecessors().iter().any(|&from| !flow.is_reachable(from)))
    }

    /// What the function defines outside the region for use inside, as listed. A parameter counts
    /// even if only the exit's terminator uses it, as it does for spirv-fuzz.
    pub fn inputs(&self) -> Vec<Inst<'m>> {
        let function = self.entry.function();
        let is_inside = |u: Use<'_>| u.user.block().is_some_and(|block| self.contains(block));
        let parameters = function.parameters().filter(|def| def.uses().any(is_inside));
        let outside = function.blocks().filter(|&b| !self.contains(b)).flat_map(Block::insts);
        parameters.chain(outside.filter(|def| def.uses().any(|u| self.holds(u.user)))).collect()
    }

    /// What it defines for instructions of the function that it does not hold, as listed.
    pub fn outputs(&self) -> Vec<Inst<'m>> {
        let is_outside = |u: Use<'_>| u.user.block().is_some() && !self.holds(u.user);
        self.insts().filter(|def| def.uses().any(is_outside)).collect()
    }
}

impl Proposer<'_> {
    /// Searches the regions that exist already, so that no block has to be split.
    pub(super) fn find_region<'s, T>(
        &'s self,
        mut accept: impl FnMut(&Region<'s>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        self.find_block(|entry| {
            let exits: SmallVec<[_; MAX_STRIDES]> = strides(entry).collect();
            self.find(exits.iter(), |&exit| accept(&self.cx().region(entry, exit)?))
        })
    }

    /// Splits blocks to make a region of instructions that `fits` accepts, and returns its entry
    /// and exit. Neither is a merge block or a continue target, the entry has one predecessor, no
    /// phi or variable and heads no loop, and the exit ends in a plain branch.
    pub(super) fn new_region(
        &mut self,
        fits: impl for<'m> Fn(Context<'m>, Inst<'m>) -> bool,
    ) -> Result<(Id, Id), Refusal> {
        let cx = self.cx();
        let (first, after) = self.find_point(|first| {
            splittable(cx, first)?;
            let ends = ends_from(cx, first, |inst| fits(cx, inst));
            // The later of two picks favours regions with something in them.
            let end = ends.get(self.below(ends.len()).max(self.below(ends.len())));
            Ok((first.handle(), end.or_refuse("no region starts there")?.handle()))
        })?;
        let entry = self.split_before(first)?;
        let last = splittable(self.cx(), self.cx().module.inst(after))?;
        if last.merge_of().is_some() {
            self.split_before(last.start().handle())?;
        }
        let exit = splittable(self.cx(), self.cx().module.inst(after))?.id();
        self.split_before(after)?;
        Ok((entry, exit))
    }
}

/// A block and those that follow it in its own construct, stepping over inner ones.
pub(super) fn strides(first: Block<'_>) -> impl Iterator<Item = Block<'_>> {
    std::iter::successors(Some(first), |block| {
        block.merge_block().or_else(|| match block.successors()[..] {
            [next] if !next.has_role() => Some(next),
            _ => None,
        })
    })
    .take(MAX_STRIDES)
}

/// The instructions before which a region that starts at `first` can end.
fn ends_from<'m>(
    cx: Context<'m>,
    first: Inst<'m>,
    fits: impl Fn(Inst<'m>) -> bool,
) -> Vec<Inst<'m>> {
    let mut ends = Vec::new();
    let Some(entry) = first.block() else { return ends };
    for block in strides(entry) {
        if block != entry {
            let is_whole = |span: Region<'m>| {
                let mut inner = span.blocks().filter(|&inner| inner != entry && inner != block);
                span.stray_targets(cx).all(|target| target == entry)
                    && inner.all(|inner| inner.insts().all(&fits))
            };
            if !block.is_loop_header() && !Region::span(cx, entry, block).is_ok_and(is_whole) {
                break;
            }
        }
        for inst in block.insts().filter(|i| block != entry || i.position() >= first.position()) {
            if inst != first && inst.op() != Op::Phi && splittable(cx, inst).is_ok() {
                ends.push(inst);
            }
            if !fits(inst) {
                return ends;
            }
        }
    }
    ends
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::{Rules, fixture::Fixture};

    const BODY: &str = "
        %a = OpIAdd %int %int_1 %int_1
        OpBranch %head
        %head = OpLabel
        %b = OpIAdd %int %a %a
        %c = OpIEqual %bool %b %int_1
        OpSelectionMerge %join None
        OpBranchConditional %c %then %join
        %then = OpLabel
        OpBranch %join
        %join = OpLabel
        OpBranch %guard
        %guard = OpLabel
        OpSelectionMerge %rest None
        OpBranchConditional %c %leave %rest
        %leave = OpLabel
        OpReturn
        %rest = OpLabel
        OpBranch %loop
        %loop = OpLabel
        OpLoopMerge %end %latch None
        OpBranch %test
        %test = OpLabel
        OpBranchConditional %false %latch %end
        %latch = OpLabel
        OpBranch %loop
        %end = OpLabel
        OpReturn
        %orphan = OpLabel
        OpBranch %then";

    #[test]
    fn a_region_knows_its_blocks_and_what_crosses_its_border() {
        let t = Fixture::new("", BODY);
        let cx = t.shader.context(Rules::Strict);
        let region = cx.region(t.id("head"), t.id("guard")).unwrap();
        assert_eq!(words(region.blocks()), t.ids("head then join guard"));
        assert_eq!(words(region.inputs()), t.ids("a"));
        assert_eq!(words(region.outputs()), t.ids("c"));
        assert_eq!(words(region.stray_targets(cx)), t.ids("then"));
    }

    #[test]
    fn refusals() {
        let t = Fixture::new("", BODY);
        for (entry, exit, reason) in [
            ("then", "join", "does not dominate"),
            ("head", "rest", "does not post-dominate"),
            ("join", "guard", "%head heads a construct across"),
            ("test", "test", "%latch leaves the region"),
            ("a", "head", "%a is no block"),
        ] {
            let region = t.shader.context(Rules::Strict).region(t.id(entry), t.id(exit));
            let refusal = t.names.named(&region.err().unwrap().to_string());
            assert!(refusal.contains(reason), "{refusal}");
        }
    }
}
