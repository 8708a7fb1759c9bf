//! The tables of exact rules, and their syntax.
//!
//! A rule is one line: `PATTERN => NAME = TERM; … TERM`. A term is a name, a number, or an opcode
//! with its arguments. A conversion's result has the type after its dot, as in `UConvert.i64(x)`,
//! and otherwise the type of the pattern's numbers. In a pattern, `x`, `y` and `z` stand for
//! integers, `a` and `b` for booleans, and `f` and `g` for floats, all scalars or vectors.
//! `formula.rs` has the named constants.
//!
//! A rule holds at every width and for every value for which its pattern is defined, and none of
//! its steps is undefined there under Vulkan. It uses few opcodes, so that one which a compiler
//! gets wrong spoils few rules, and it is written so that such a mistake does not cancel.
//!
//! Stored messages quote rules, so a line may be added but never changed.

use super::code::Class;
use crate::transform::prelude::*;
use std::sync::LazyLock;

pub type Table = LazyLock<Vec<Rule>>;

pub static ARITHMETIC: Table = Table::new(|| read(include_str!("route_arithmetic.txt")));
pub static BITS: Table = Table::new(|| read(include_str!("route_bits.txt")));
pub static CONVERSION: Table = Table::new(|| read(include_str!("route_conversion.txt")));
pub static LOGIC: Table = Table::new(|| read(include_str!("route_logic.txt")));
pub static ARITHMETIC_FORMS: Table = Table::new(|| read(include_str!("rewrite_arithmetic.txt")));
pub static LOGIC_FORMS: Table = Table::new(|| read(include_str!("rewrite_logic.txt")));

pub enum Term {
    Name(&'static str),
    Call { opcode: Opcode, to: Option<(Class, u32)>, arguments: Vec<Term> },
}

pub struct Rule {
    pub text: &'static str,
    pub pattern: Term,
    pub steps: Vec<(&'static str, Term)>,
    pub result: Term,
}

/// What a name stands for, if it is a variable of patterns.
pub fn variable(name: &str) -> Option<Class> {
    match name {
        "x" | "y" | "z" => Some(Class::Int),
        "a" | "b" => Some(Class::Bool),
        "f" | "g" => Some(Class::Float),
        _ => None,
    }
}

impl Rule {
    /// The rule that a message quotes.
    pub fn quoted(table: &'static Table, formula: &Formula) -> Result<&'static Rule, Refusal> {
        table.iter().find(|rule| rule.text == formula.rule).or_refuse("the rule is unknown")
    }

    /// Whether its right side has an opcode.
    pub fn emits(&self, opcode: Opcode) -> bool {
        self.result.calls(opcode) || self.steps.iter().any(|(_, step)| step.calls(opcode))
    }

    fn parse(text: &'static str, names: &[(String, Opcode)]) -> Option<Rule> {
        let whole = |mut text| Term::parse(&mut text, names).filter(|_| text.is_empty());
        let (pattern, right) = text.split_once(" => ")?;
        let mut parts = right.split(';').map(str::trim);
        let (pattern, result) = (whole(pattern)?, whole(parts.next_back()?)?);
        let steps = parts.map(|step| {
            let (name, term) = step.split_once(" = ")?;
            Some((name, whole(term)?))
        });
        Some(Rule { text, pattern, steps: steps.collect::<Option<_>>()?, result })
    }
}

impl Term {
    /// Its outermost opcode.
    pub fn opcode(&self) -> Option<Opcode> {
        if let Term::Call { opcode, .. } = self { Some(*opcode) } else { None }
    }

    fn calls(&self, wanted: Opcode) -> bool {
        matches!(self, Term::Call { opcode, arguments, .. }
            if *opcode == wanted || arguments.iter().any(|argument| argument.calls(wanted)))
    }

    /// Takes one term off the front of a text.
    fn parse(text: &mut &'static str, names: &[(String, Opcode)]) -> Option<Term> {
        let word;
        (word, *text) = text.split_at(text.find(['(', ',', ')']).unwrap_or(text.len()));
        let mut arguments = Vec::new();
        while let Some(rest) = text.strip_prefix(if arguments.is_empty() { "(" } else { ", " }) {
            *text = rest;
            arguments.push(Term::parse(text, names)?);
        }
        if arguments.is_empty() {
            return Some(Term::Name(word));
        }
        *text = text.strip_prefix(')')?;
        let (name, suffix) = word.split_once('.').unwrap_or((word, ""));
        let to = match suffix.split_at_checked(1) {
            Some(("i", width)) => Some((Class::Int, width.parse().ok()?)),
            Some(("f", width)) => Some((Class::Float, width.parse().ok()?)),
            Some(_) => return None,
            None => None,
        };
        let &(_, opcode) = names.iter().find(|(known, _)| known == name)?;
        Some(Term::Call { opcode, to, arguments })
    }
}

fn read(table: &'static str) -> Vec<Rule> {
    let names: Vec<_> = Opcode::all().iter().map(|&opcode| (opcode.name(), opcode)).collect();
    let lines = table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines
        .filter_map(|line| {
            let rule = Rule::parse(line, &names);
            debug_assert!(rule.is_some(), "malformed rule: {line}");
            rule
        })
        .collect()
}

#[cfg(test)]
#[test]
fn released_rules_never_change() {
    for (table, count, checksum) in [
        (&ARITHMETIC, 36, 0xfaa08f83),
        (&BITS, 26, 0x712e4ed7),
        (&CONVERSION, 26, 0xe74d9ed9),
        (&LOGIC, 28, 0xa958b689),
        (&ARITHMETIC_FORMS, 71, 0x7d3ba0cd),
        (&LOGIC_FORMS, 65, 0x417d3ec1),
    ] {
        let released: String = table[..count].iter().map(|rule| rule.text).collect();
        assert_eq!(crc32fast::hash(released.as_bytes()), checksum, "add new rules at the end");
    }
}
