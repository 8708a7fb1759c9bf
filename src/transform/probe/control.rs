//! Nested branches, switches and loops. Each statement that runs leaves its mark on one number.

use super::{
    assembler::{Pointer, Value},
    builder::Builder,
    operations::Chain,
    types::{BOOL, INT, UINT},
    values::Domain,
};
use spirv::{Op, StorageClass};

/// How many statements a part has at most, besides those that close its constructs.
const STATEMENTS: u32 = 7;
const MAX_DEPTH: u32 = 3;

/// Where a statement is.
#[derive(Clone, Default)]
struct Scope {
    depth: u32,
    /// The blocks that `break` and `continue` lead to.
    exit: Option<u32>,
    next: Option<u32>,
    /// The counter of the innermost loop.
    counter: Option<Pointer>,
}

struct Writer<'b> {
    b: &'b mut Builder,
    trace: Pointer,
    left: u32,
}

pub fn write(b: &mut Builder) -> Option<()> {
    let first = b.any_variable(&UINT.into(), Domain::Any);
    let result = b.call(&UINT.into(), &[first], |b, parameters| {
        let trace = b.variable(StorageClass::Function, &UINT.into(), None);
        b.maybe_name(trace.id, None);
        b.store(&trace, &parameters[0]);
        let mut writer = Writer { b, trace: trace.clone(), left: STATEMENTS };
        writer.construct(&Scope::default())?;
        writer.statements(&Scope::default())?;
        Some(b.load(&trace))
    })?;
    b.observe(&result)
}

impl Writer<'_> {
    fn statements(&mut self, scope: &Scope) -> Option<()> {
        for _ in 0..self.b.choose.one_of([0, 1, 1, 2, 2, 3]).min(self.left) {
            self.left = self.left.saturating_sub(1);
            if scope.depth < MAX_DEPTH && self.b.choose.chance(55) {
                self.construct(scope)?;
            } else {
                self.mark(scope)?;
            }
        }
        Some(())
    }

    fn construct(&mut self, outer: &Scope) -> Option<()> {
        let scope = Scope { depth: outer.depth + 1, ..outer.clone() };
        match self.b.choose.below(10) {
            0..2 => self.switch(scope),
            2..5 => self.repeat(scope),
            5..7 if outer.counter.is_none() => self.repeat(scope),
            _ => self.branch(&scope),
        }
    }

    /// Adds something to the trace, in a way that shows the order of all additions.
    fn mark(&mut self, scope: &Scope) -> Option<()> {
        let b = &mut *self.b;
        let old = b.load(&self.trace);
        let added = match (&scope.counter, b.choose.below(5)) {
            (Some(counter), 0 | 1) => b.load(counter),
            (_, 2) => {
                let mut chain = Chain::new(b);
                (chain.length, chain.given) = (1, Some(old.clone()));
                b.operand(&UINT.into(), Domain::Any, &mut chain)?
            }
            // A variable that starts afresh each time, as one that is declared in a loop does.
            (_, 3) => {
                let (own, zero) =
                    (b.variable(StorageClass::Function, &UINT.into(), None), b.number(UINT, 0.0));
                b.store(&own, &zero);
                update(b, &own, Op::IAdd, old.id);
                b.load(&own)
            }
            _ => b.any_constant(&UINT.into(), Domain::NonZero),
        };
        let factor = b.uint(31);
        let scaled = b.emit(Op::IMul, UINT, &[old.id, factor]);
        let new = b.emit(Op::IAdd, UINT, &[scaled.id, added.id]);
        b.store(&self.trace, &new);
        Some(())
    }

    /// A number below a limit that changes as the code runs.
    fn varying(&mut self, scope: &Scope, limit: u32) -> Value {
        let counter = scope.counter.as_ref().filter(|_| self.b.choose.chance(70));
        let (number, limit) = (self.b.load(counter.unwrap_or(&self.trace)), self.b.uint(limit));
        self.b.emit(Op::UMod, UINT, &[number.id, limit])
    }

    fn condition(&mut self, scope: &Scope) -> Option<u32> {
        let (number, bound) = (self.varying(scope, 3), self.b.choose.between(0, 2));
        let (bound, op) =
            (self.b.uint(bound), self.b.choose.one_of([Op::IEqual, Op::INotEqual, Op::ULessThan]));
        let first = self.b.emit(op, BOOL, &[number.id, bound]).id;
        if !self.b.choose.chance(20) {
            return Some(first);
        }
        // The shape of `&&` or `||`, whose second operand may have an effect.
        let (header, second, merge) = (self.b.block(), self.b.id(), self.b.id());
        let targets = self.b.choose.one_of([[second, merge], [merge, second]]);
        self.b.effect(Op::SelectionMerge, &[merge, 0]);
        self.b.effect(Op::BranchConditional, &[first, targets[0], targets[1]]);
        self.b.label(second);
        if self.b.choose.chance(30) {
            self.mark(scope)?;
        }
        let (other, last) = (self.condition(scope)?, self.b.block());
        self.go_on_at(merge);
        Some(self.b.emit(Op::Phi, BOOL, &[first, header, other, last]).id)
    }

    fn go_on_at(&mut self, label: u32) {
        self.b.effect(Op::Branch, &[label]);
        self.b.label(label);
    }

    /// Ends a block by leaving a construct around it, if there is one to leave.
    fn jump(&mut self, scope: &Scope, otherwise: u32) {
        match self.b.choose.one_of([scope.exit, scope.next, scope.next, None]) {
            Some(target) => self.b.effect(Op::Branch, &[target]),
            None if self.b.choose.chance(40) => {
                let trace = self.b.load(&self.trace);
                self.b.effect(Op::ReturnValue, &[trace.id]);
            }
            None => self.b.effect(Op::Branch, &[otherwise]),
        }
    }

    fn branch(&mut self, scope: &Scope) -> Option<()> {
        let (condition, yes, merge) = (self.condition(scope)?, self.b.id(), self.b.id());
        let no = if self.b.choose.chance(45) { self.b.id() } else { merge };
        self.b.effect(Op::SelectionMerge, &[merge, 0]);
        self.b.effect(Op::BranchConditional, &[condition, yes, no]);
        self.b.label(yes);
        self.statements(scope)?;
        if self.b.choose.chance(50) {
            self.jump(scope, merge);
        } else {
            self.b.effect(Op::Branch, &[merge]);
        }
        if no != merge {
            self.b.label(no);
            self.statements(scope)?;
            self.b.effect(Op::Branch, &[merge]);
        }
        self.b.label(merge);
        Some(())
    }

    fn switch(&mut self, outer: Scope) -> Option<()> {
        let mut selector = self.varying(&outer, 5);
        if self.b.choose.chance(50) {
            selector = self.b.emit(Op::Bitcast, INT, &[selector.id]);
        }
        let merge = self.b.id();
        let cases: Vec<_> = (0..self.b.choose.between(1, 3)).map(|_| self.b.id()).collect();
        let default = if self.b.choose.chance(70) { cases[cases.len() - 1] } else { merge };
        let (mut operands, mut literals) = (vec![selector.id, default], vec![0, 1, 2, 3, 4, 9, 77]);
        self.b.choose.shuffle(&mut literals);
        for &case in cases.iter().filter(|&&case| case != default) {
            let count = self.b.choose.one_of([1, 1, 2]);
            operands.extend(literals.drain(..count).flat_map(|literal| [literal, case]));
        }
        self.b.effect(Op::SelectionMerge, &[merge, 0]);
        self.b.effect(Op::Switch, &operands);
        let scope = Scope { exit: Some(merge), ..outer };
        for (nth, &case) in cases.iter().enumerate() {
            self.b.label(case);
            self.mark(&scope)?;
            self.statements(&scope)?;
            match cases.get(nth + 1) {
                Some(&next) if self.b.unusually(40) => self.b.effect(Op::Branch, &[next]),
                Some(_) if self.b.choose.chance(25) => self.jump(&scope, merge),
                _ => self.b.effect(Op::Branch, &[merge]),
            }
        }
        self.b.label(merge);
        Some(())
    }

    /// A loop of a few rounds, which tests its counter first or last, and counts first or last.
    fn repeat(&mut self, outer: Scope) -> Option<()> {
        let counter = self.b.variable(StorageClass::Function, &UINT.into(), None);
        self.b.maybe_name(counter.id, None);
        let (zero, one) = (self.b.number(UINT, 0.0), self.b.uint(1));
        self.b.store(&counter, &zero);
        let [header, first, next, merge] = [(); 4].map(|()| self.b.id());
        let (tests_first, counts_first) = (self.b.choose.chance(60), self.b.choose.chance(35));
        let scope =
            Scope { exit: Some(merge), next: Some(next), counter: Some(counter.clone()), ..outer };
        self.go_on_at(header);
        self.b.effect(Op::LoopMerge, &[merge, next, 0]);
        self.go_on_at(first);
        if tests_first {
            let body = self.b.id();
            self.test(&counter, body, merge);
            self.b.label(body);
        }
        if counts_first {
            update(self.b, &counter, Op::IAdd, one);
        }
        if self.b.choose.chance(50) {
            self.branch(&scope)?;
        }
        self.mark(&scope)?;
        self.statements(&scope)?;
        self.go_on_at(next);
        if self.b.choose.chance(20) {
            self.mark(&scope)?;
        }
        if !counts_first {
            update(self.b, &counter, Op::IAdd, one);
        }
        if tests_first {
            self.b.effect(Op::Branch, &[header]);
        } else {
            self.test(&counter, header, merge);
        }
        self.b.label(merge);
        Some(())
    }

    fn test(&mut self, counter: &Pointer, stay: u32, leave: u32) {
        let (count, rounds) = (self.b.load(counter), self.b.choose.between(2, 4));
        let (op, targets) = match self.b.choose.chance(60) {
            true => (Op::ULessThan, [stay, leave]),
            false => (Op::UGreaterThanEqual, [leave, stay]),
        };
        let rounds = self.b.uint(rounds);
        let condition = self.b.emit(op, BOOL, &[count.id, rounds]);
        self.b.effect(Op::BranchConditional, &[condition.id, targets[0], targets[1]]);
    }
}

fn update(b: &mut Builder, variable: &Pointer, op: Op, operand: u32) {
    let old = b.load(variable);
    let new = b.emit(op, UINT, &[old.id, operand]);
    b.store(variable, &new);
}
