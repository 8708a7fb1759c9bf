//! Turns a function's blocks into nested statements.
//!
//! A case that is fallen into is written again where that happens. A loop is left from inside a
//! switch by way of a flag.

use super::{Printed, lacks, sure};
use crate::{
    analysis::Flow,
    ir::{Block, IdSet},
};
use spirv::Op;

/// WGSL lets blocks nest 127 deep, and each construct takes up to two levels.
const MAX_DEPTH: usize = 56;

pub enum Node<'m> {
    /// A block without its terminator.
    Code(Block<'m>),
    /// Gives the phis of the second block their values from the first.
    Edge(Block<'m>, Block<'m>),
    /// The terminator of a block that leaves its function.
    End(Block<'m>),
    If {
        header: Block<'m>,
        arms: [Vec<Node<'m>>; 2],
    },
    Switch {
        header: Block<'m>,
        cases: Vec<Case<'m>>,
        left_loop: Option<Block<'m>>,
    },
    Loop(Loop<'m>),
    Break,
    Continue,
    /// Leaves a switch, and then the loop of this header.
    Leave(Block<'m>),
}

pub struct Case<'m> {
    pub literals: Vec<u64>,
    pub is_default: bool,
    pub body: Vec<Node<'m>>,
}

pub struct Loop<'m> {
    pub header: Block<'m>,
    pub body: Vec<Node<'m>>,
    pub continuing: Vec<Node<'m>>,
    /// A back-edge block that can leave the loop, and the value of its condition for which it does.
    pub exit: Option<(Block<'m>, bool)>,
    /// Whether something in its body leaves it.
    pub is_left: bool,
}

/// A loop or a switch around the current place.
struct Frame<'m> {
    header: Block<'m>,
    merge: Block<'m>,
    /// That of a loop.
    continue_target: Option<Block<'m>>,
    /// The depth of its continuing block, while that is built.
    continuing: Option<usize>,
    exit: Option<(Block<'m>, bool)>,
    is_left: bool,
    /// The loop that is left from inside this switch.
    left_loop: Option<Block<'m>>,
}

struct Builder<'a, 'm> {
    flow: &'a Flow<'m>,
    is_convergent: &'a dyn Fn(Block<'m>) -> bool,
    frames: Vec<Frame<'m>>,
    seen: IdSet,
    depth: usize,
    /// How many more blocks may be written.
    budget: usize,
}

/// The statements of a function. A block that is convergent is never written twice.
pub fn structure<'m>(
    flow: &Flow<'m>,
    is_convergent: &dyn Fn(Block<'m>) -> bool,
) -> Printed<Vec<Node<'m>>> {
    let (function, (frames, seen, depth)) = (flow.function(), Default::default());
    let budget = 4 * function.blocks().len() + 64;
    let mut builder = Builder { flow, is_convergent, frames, seen, depth, budget };
    let mut nodes = Vec::new();
    builder.run(function.entry(), None, &mut nodes)?;
    Ok(nodes)
}

fn target(block: Block<'_>, slot: usize) -> Printed<Block<'_>> {
    sure(block.function().module().find_block(block.terminator().id_at(slot)))
}

fn edge<'m>(from: Block<'m>, to: Block<'m>, out: &mut Vec<Node<'m>>) {
    out.extend(to.phis().next().map(|_| Node::Edge(from, to)));
}

impl<'m> Builder<'_, 'm> {
    /// Adds the blocks from one on. `follow` is the block that comes when the statements end.
    fn run(
        &mut self,
        mut next: Option<Block<'m>>,
        follow: Option<Block<'m>>,
        out: &mut Vec<Node<'m>>,
    ) -> Printed<()> {
        while let Some(block) = next {
            next = match block.is_loop_header() {
                true => self.add_loop(block, follow, out)?,
                false => self.add_block(block, follow, out)?,
            };
        }
        Ok(())
    }

    fn nested<T>(&mut self, build: impl FnOnce(&mut Self) -> Printed<T>) -> Printed<T> {
        self.depth += 1;
        let built = if self.depth > MAX_DEPTH { lacks("nesting this deep") } else { build(self) };
        self.depth -= 1;
        built
    }

    /// The statements for a branch.
    fn arm(
        &mut self,
        from: Block<'m>,
        to: Block<'m>,
        follow: Option<Block<'m>>,
    ) -> Printed<Vec<Node<'m>>> {
        self.nested(|builder| {
            let mut out = Vec::new();
            edge(from, to, &mut out);
            let next = builder.arrive(to, follow, &mut out)?;
            builder.run(next, follow, &mut out).map(|()| out)
        })
    }

    /// The frames from the innermost out to the first loop.
    fn near_frames(&mut self) -> &mut [Frame<'m>] {
        let start = self.frames.iter().rposition(|frame| frame.continue_target.is_some());
        &mut self.frames[start.unwrap_or(0)..]
    }

    fn is_jump(&mut self, to: Block<'m>) -> bool {
        let is_of = |frame: &Frame<'m>| {
            frame.merge == to || frame.continue_target == Some(to) && frame.continuing.is_none()
        };
        self.near_frames().iter().any(is_of)
    }

    /// Adds the jump to a block if one is needed. Returns the block if its code comes next instead.
    fn arrive(
        &mut self,
        to: Block<'m>,
        follow: Option<Block<'m>>,
        out: &mut Vec<Node<'m>>,
    ) -> Printed<Option<Block<'m>>> {
        if Some(to) == follow || !self.flow.is_reachable(to) {
            return Ok(None);
        } else if !self.is_jump(to) {
            return Ok(Some(to));
        }
        out.push(match self.near_frames() {
            [.., innermost] if innermost.merge == to && innermost.continuing.is_none() => {
                innermost.is_left = true;
                Node::Break
            }
            [outer, ..] if outer.continuing.is_some() => {
                return lacks("jumps out of a continuing block");
            }
            [outer, ..] if outer.continue_target == Some(to) => Node::Continue,
            [outer, switches @ ..] if outer.merge == to && outer.continue_target.is_some() => {
                outer.is_left = true;
                switches.iter_mut().for_each(|switch| switch.left_loop = Some(outer.header));
                Node::Leave(outer.header)
            }
            _ => return lacks("jumps out of two switches"),
        });
        Ok(None)
    }

    /// Deals with a block's terminator if it is the back edge of a continuing block.
    fn back_edge(&mut self, block: Block<'m>, out: &mut Vec<Node<'m>>) -> Printed<bool> {
        let depth = self.depth;
        let Some(frame) = self.frames.iter_mut().rfind(|it| it.continuing.is_some()) else {
            return Ok(false);
        };
        if !block.branches_to(frame.header) {
            return Ok(false);
        } else if frame.continuing != Some(depth)
            || block.successors().iter().any(|it| ![frame.header, frame.merge].contains(it))
        {
            return lacks("back edges inside another construct");
        }
        edge(block, frame.header, out);
        if block.branches_to(frame.merge) {
            sure((block.terminator().op() == Op::BranchConditional).then_some(()))?;
            edge(block, frame.merge, out);
            frame.exit = Some((block, target(block, 1)? == frame.merge));
        }
        Ok(true)
    }

    fn add_block(
        &mut self,
        block: Block<'m>,
        follow: Option<Block<'m>>,
        out: &mut Vec<Node<'m>>,
    ) -> Printed<Option<Block<'m>>> {
        self.budget = self.budget.checked_sub(1).map_or(lacks("fall-through"), Ok)?;
        if !self.seen.insert(block.id()) && (self.is_convergent)(block) {
            return lacks("fall-through");
        }
        out.push(Node::Code(block));
        let merge = block.merge_block().filter(|_| block.is_selection_header());
        match (block.terminator().op(), merge) {
            _ if self.back_edge(block, out)? => return Ok(None),
            (Op::Branch | Op::BranchConditional, None) => {
                return self.add_branch(block, follow, out);
            }
            (Op::BranchConditional, Some(_)) if block.successors().len() == 1 => {
                // Both edges go to one block, so there is no `if`: the arm is written in line.
                let arm = self.arm(block, target(block, 1)?, merge)?;
                let jumps = !matches!(
                    arm.last(),
                    None | Some(
                        Node::Code(_)
                            | Node::Edge(..)
                            | Node::If { .. }
                            | Node::Loop(_)
                            | Node::Switch { .. }
                    )
                );
                out.extend(arm);
                if jumps {
                    return Ok(None);
                }
            }
            (Op::BranchConditional, Some(_)) => {
                let arms = [
                    self.arm(block, target(block, 1)?, merge)?,
                    self.arm(block, target(block, 2)?, merge)?,
                ];
                out.push(Node::If { header: block, arms });
            }
            (Op::Switch, Some(merge)) => out.push(self.switch(block, merge)?),
            (Op::Unreachable, _) if self.frames.iter().any(|it| it.continuing.is_some()) => {
                return Ok(None);
            }
            _ if self.frames.iter().any(|it| it.continuing.is_some()) => {
                return lacks("returns in a continuing block");
            }
            _ => {
                self.frames.iter_mut().for_each(|frame| frame.is_left = true);
                out.push(Node::End(block));
                return Ok(None);
            }
        }
        self.arrive(sure(merge)?, follow, out)
    }

    /// A branch that opens no construct, so that all its targets but one lead out of one.
    fn add_branch(
        &mut self,
        block: Block<'m>,
        follow: Option<Block<'m>>,
        out: &mut Vec<Node<'m>>,
    ) -> Printed<Option<Block<'m>>> {
        let stays = match block.successors()[..] {
            [only] => only,
            [yes, no] if Some(yes) != follow && self.is_jump(yes) => {
                let arms = [self.arm(block, yes, None)?, Vec::new()];
                out.push(Node::If { header: block, arms });
                no
            }
            [yes, no] if self.is_jump(no) => {
                let arms = [Vec::new(), self.arm(block, no, None)?];
                out.push(Node::If { header: block, arms });
                yes
            }
            [yes, no] => {
                let arms = [self.arm(block, yes, follow)?, self.arm(block, no, follow)?];
                out.push(Node::If { header: block, arms });
                return Ok(None);
            }
            _ => return sure(None),
        };
        edge(block, stays, out);
        self.arrive(stays, follow, out)
    }

    fn enter(&mut self, header: Block<'m>) -> Printed<()> {
        let (merge, continue_target) = (
            sure(header.merge_block())?,
            header.continue_target().filter(|_| header.is_loop_header()),
        );
        let (continuing, exit, is_left, left_loop) = Default::default();
        self.frames.push(Frame {
            header,
            merge,
            continue_target,
            continuing,
            exit,
            is_left,
            left_loop,
        });
        Ok(())
    }

    fn switch(&mut self, header: Block<'m>, merge: Block<'m>) -> Printed<Node<'m>> {
        self.enter(header)?;
        let (terminator, mut cases) = (header.terminator(), Vec::new());
        for to in header.successors() {
            let literals = terminator
                .cases()
                .filter(|&(_, label)| label == to.id())
                .map(|(literal, _)| literal);
            let (literals, is_default) = (literals.collect(), terminator.id_at(1) == to.id());
            cases.push(Case { literals, is_default, body: self.arm(header, to, Some(merge))? });
        }
        Ok(Node::Switch { header, cases, left_loop: sure(self.frames.pop())?.left_loop })
    }

    fn add_loop(
        &mut self,
        header: Block<'m>,
        follow: Option<Block<'m>>,
        out: &mut Vec<Node<'m>>,
    ) -> Printed<Option<Block<'m>>> {
        self.enter(header)?;
        let (continue_target, mut body, mut continuing) =
            (header.continue_target(), Vec::new(), Vec::new());
        self.nested(|builder| {
            let next = builder.add_block(header, continue_target, &mut body)?;
            builder.run(next, continue_target, &mut body)?;
            sure(builder.frames.last_mut())?.continuing = Some(builder.depth);
            let start = continue_target.filter(|&it| it != header && builder.flow.is_reachable(it));
            builder.run(start, None, &mut continuing)
        })?;
        let Frame { merge, exit, is_left, .. } = sure(self.frames.pop())?;
        out.push(Node::Loop(Loop { header, body, continuing, exit, is_left }));
        self.arrive(merge, follow, out)
    }
}
