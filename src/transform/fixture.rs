//! Before-and-after tests of one transformation, in assembly text.

use super::{FreshIds, Rules, Shader, prelude::*};
use crate::{
    facts::Facts,
    testing::{Names, shader, spirv_val},
};

/// A shader under test. Names are written without `%`, and one that is not in the text is a fresh id.
pub struct Fixture {
    /// The shader so far.
    pub shader: Shader,
    /// The ids behind the names.
    pub names: Names,
}

impl Fixture {
    /// See [`shader`] for what is declared already.
    pub fn new(globals: &str, body: &str) -> Fixture {
        Fixture::from_text(&shader(globals, body))
    }

    /// A whole module, which must be valid.
    pub fn from_text(text: &str) -> Fixture {
        let names = Names::default();
        let shader = Shader::new(names.assemble(text), Default::default());
        Fixture {
            shader: shader.unwrap_or_else(|e| panic!("{}", names.named(&e.to_string()))),
            names,
        }
    }

    /// The id of a name.
    pub fn id(&self, name: &str) -> u32 {
        self.names.id(name).get()
    }

    /// The ids of names separated by spaces.
    pub fn ids(&self, names: &str) -> Vec<u32> {
        names.split_whitespace().map(|name| self.id(name)).collect()
    }

    /// A map written as `"a:b c:d"`.
    pub fn pairs(&self, map: &str) -> Vec<UInt32Pair> {
        let entries = map.split_whitespace().map(|entry| entry.split_once(':').unwrap());
        entries.map(|(key, value)| UInt32Pair::of(self.id(key), self.id(value))).collect()
    }

    /// The instruction that defines a name.
    pub fn at(&self, name: &str) -> Option<InstructionDescriptor> {
        self.shader.module().def(self.id(name)).unwrap().describe()
    }

    /// The first instruction with an opcode from the definition of a name on.
    pub fn after(&self, name: &str, op: Op) -> Option<InstructionDescriptor> {
        Some(InstructionDescriptor {
            base_instruction_result_id: self.id(name),
            target_instruction_opcode: op as u32,
            num_opcodes_to_ignore: 0,
        })
    }

    /// A logical operand of an instruction.
    pub fn operand(
        &self,
        inst: Option<InstructionDescriptor>,
        index: usize,
    ) -> Option<IdUseDescriptor> {
        let user = self.shader.context(Rules::Strict).inst(inst).unwrap();
        user.operand(user.logical_slots().nth(index).unwrap()).describe()
    }

    /// A value or a part of one, written as `"v"` or `"v.1.0"`.
    pub fn datum(&self, text: &str) -> Datum {
        let mut pieces = text.split('.');
        Datum {
            id: self.id(pieces.next().unwrap()).into(),
            path: pieces.map(|i| i.parse().unwrap()).collect(),
        }
    }

    /// The facts.
    pub fn facts(&self) -> &Facts {
        self.shader.facts()
    }

    /// Whether two data are known synonyms.
    pub fn are_synonyms(&self, a: &str, b: &str) -> bool {
        self.facts().are_synonyms(&self.datum(a), &self.datum(b))
    }

    /// Whether a value is irrelevant.
    pub fn is_irrelevant(&self, name: &str) -> bool {
        self.facts().is_irrelevant(self.shader.module().def(self.id(name)).unwrap())
    }

    /// Adds facts: `"dead b; irrelevant x; pointee p; livesafe f; synonym x v.1"`.
    #[must_use]
    pub fn knowing(mut self, facts: &str) -> Fixture {
        for fact in facts.split(';') {
            let (kind, names) = fact.trim().split_once(' ').unwrap();
            let data: Vec<_> = names.split_whitespace().map(|name| self.datum(name)).collect();
            self.shader.tamper(|module, facts| match kind {
                "synonym" => assert!(facts.add_synonym(module, data[0].clone(), data[1].clone())),
                "dead" => data.iter().for_each(|datum| facts.add_dead(datum.id)),
                "irrelevant" => data.iter().for_each(|datum| facts.add_irrelevant(datum.id)),
                "pointee" => data.iter().for_each(|datum| facts.add_irrelevant_pointee(datum.id)),
                "livesafe" => data.iter().for_each(|datum| facts.add_livesafe(datum.id)),
                _ => panic!("no fact is called {kind}"),
            });
        }
        self
    }

    fn attempt(&self, mut message: Message, rules: Rules) -> Result<Shader, String> {
        let mut shader = self.shader.clone();
        // Far above the names that a test may still make up.
        let mut overflow =
            FreshIds::above(shader.module(), &[AddTypeBoolean { fresh_id: 999 }.into()]);
        shader
            .apply(&mut message, rules, &mut overflow)
            .map_err(|refusal| self.names.named(&refusal.to_string()))?;
        let problem =
            spirv_val(shader.module()).err().or(shader.verify().err().map(|e| e.to_string()));
        if let Some(problem) = problem {
            panic!(
                "invalid result: {}\n{}",
                self.names.named(&problem),
                self.names.named(&format!("{:?}", shader.module()))
            );
        }
        Ok(shader)
    }

    /// Applies under strict rules, and checks the result with `verify` and spirv-val. Overflow ids
    /// start at 1000.
    #[track_caller]
    pub fn apply(&mut self, message: impl Into<Message>) {
        self.shader = self.attempt(message.into(), Rules::Strict).expect("it was refused");
    }

    /// Checks that strict rules refuse with a text that has `reason`, and applies under lenient ones.
    #[track_caller]
    pub fn apply_leniently(&mut self, message: impl Into<Message>, reason: &str) {
        let message = message.into();
        self.refuses_under(Rules::Strict, message.clone(), reason);
        self.shader = self.attempt(message, Rules::Lenient).expect("it was refused leniently too");
    }

    /// Checks that both rules refuse with a text that has `reason`.
    #[track_caller]
    pub fn refuses(&self, message: impl Into<Message>, reason: &str) {
        let message = message.into();
        self.refuses_under(Rules::Strict, message.clone(), reason);
        self.refuses_under(Rules::Lenient, message, reason);
    }

    #[track_caller]
    fn refuses_under(&self, rules: Rules, message: Message, reason: &str) {
        let refusal = self
            .attempt(message, rules)
            .err()
            .unwrap_or_else(|| panic!("{rules:?} rules let it apply"));
        assert!(
            refusal.contains(reason),
            "{rules:?} rules refused with `{refusal}`, not `{reason}`"
        );
    }

    /// Checks that the disassembly has these lines in a row.
    #[track_caller]
    pub fn assert_has(&self, lines: &str) {
        let listing = self.names.disassemble(self.shader.module());
        let lines: Vec<_> = lines.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let wanted = format!("\n{}\n", lines.join("\n"));
        assert!(format!("\n{listing}").contains(&wanted), "expected{wanted}in\n{listing}");
    }
}
