//! Commands in a row, each of which reads what the one before it has written. Most rows have one.

use super::{Template, attempt::Feed, naga_cli, program::Program};
use crate::{
    check::{CannotRun, CheckId, Compiler, Exhibit, Finding, Job, Method, REDUCED_MODULE, Stages},
    compilers::Naga,
    process::Limits,
    transform::Features,
};
use std::sync::{Arc, atomic::AtomicBool};

/// What the user has given for a pipeline.
#[derive(Clone)]
pub struct Commands {
    /// Each with whether any output of it, in any job, was SPIR-V.
    row: Vec<(Template, Arc<AtomicBool>)>,
    /// What `{passes}` stands for in the first.
    passes: Vec<String>,
}

impl Commands {
    pub fn new(first: Template, then: Vec<Template>, passes: Vec<String>) -> Result<Self, String> {
        if first.has_passes() == passes.is_empty() || then.iter().any(Template::has_passes) {
            return Err("--passes and a word {passes} in --compiler go together".into());
        }
        let row = Vec::from_iter([first].into_iter().chain(then).map(|it| (it, Arc::default())));
        match row[..row.len() - 1].iter().find(|(it, _)| it.output_name().is_none()) {
            Some((silent, _)) => Err(format!("--then: `{silent}` has no {{out}} to hand on")),
            None => Ok(Commands { row, passes }),
        }
    }

    /// The same with another first command.
    pub fn starting_with(&self, first: Template) -> Commands {
        let mut changed = self.clone();
        changed.row[0] = (first, Arc::default());
        changed
    }

    /// The words of the options that give them, without the first `--compiler`.
    pub fn words(&self) -> Vec<String> {
        let mut words = vec![self.row[0].0.to_string()];
        for (template, _) in &self.row[1..] {
            words.extend(["--then".into(), template.to_string()]);
        }
        let passes = Some(self.passes.join(" ")).filter(|all| !all.is_empty());
        words.extend(passes.map(|all| format!("--passes={all}")));
        words
    }
}

/// Commands as the compiler under test. Each output is held to the module that the first was given,
/// and the first command whose output fails is to blame.
pub struct Pipeline(Vec<Program>);

impl Pipeline {
    /// Nothing runs until a module is compiled.
    pub fn new(commands: &Commands, limits: &Limits) -> Pipeline {
        let mut programs: Vec<Program> = Vec::new();
        for (template, writes_spirv) in &commands.row {
            let mut name = template.stem();
            if programs.iter().any(|earlier| earlier.name == name) {
                name = format!("{name}-{}", programs.len() + 1);
            }
            let (passes, shared) = (commands.passes.clone(), writes_spirv.clone());
            programs.push(Program::new(name, template.clone(), passes, limits.clone(), shared));
        }
        Pipeline(programs)
    }

    /// Makes it the baseline of another: its checks get the other's names, and its crashes no stack.
    pub fn standing_for(mut self, changed: &Pipeline) -> Pipeline {
        for (own, other) in self.0.iter_mut().zip(&changed.0) {
            (own.name, own.wants_stacks) = (other.name.clone(), false);
        }
        self
    }

    /// The commands up to the one that a path ends in.
    fn up_to(&self, path: Option<&[CheckId]>) -> &[Program] {
        let is_named = |program: &Program| {
            path.is_none_or(|path| path.iter().any(|check| check.compiler == program.name))
        };
        &self.0[..self.0.iter().rposition(is_named).map_or(0, |last| last + 1)]
    }

    fn is_naga_cli(&self) -> bool {
        self.name() == naga_cli::NAME
    }
}

impl Compiler for Pipeline {
    fn name(&self) -> &str {
        &self.0[0].name
    }

    fn version(&self) -> String {
        self.0[0].version()
    }

    fn features(&self) -> Features {
        if self.is_naga_cli() { Naga.features() } else { Features::all() }
    }

    fn passes(&self) -> &[String] {
        self.0[0].passes()
    }

    fn stages_behind(&self, path: &[CheckId]) -> Vec<CheckId> {
        match self.up_to(Some(path)) {
            [only] if self.is_naga_cli() => naga_cli::stages_behind(path, only.language()),
            _ => path.to_vec(),
        }
    }

    fn exhibit(&self, job: Job<'_>, finding: &Finding) -> Option<Exhibit> {
        let programs = self.up_to(job.only);
        let mut exhibit = Exhibit::observe(self, Job { is_for_report: true, ..job }, finding)?;
        let (mut lines, mut input) = (Vec::new(), REDUCED_MODULE.to_owned());
        for (program, number) in programs.iter().zip(1..) {
            let stem =
                if number == programs.len() { "output".into() } else { format!("step{number}") };
            let template = program.template((number == 1).then_some(job.options));
            let (line, output) = template.shell_line(&input, &stem);
            lines.push(line);
            input = output;
        }
        exhibit.output.iter_mut().for_each(|output| output.name.clone_from(&input));
        Some(Exhibit { method: Some(Method::Commands(lines)), ..exhibit })
    }

    fn health(&self) -> Result<(), CannotRun> {
        self.0.iter().try_for_each(Program::health)
    }

    fn compile(&self, stages: &mut Stages<'_>) {
        let Job { only, options, .. } = stages.job;
        let (mut feed, programs) = (Feed::module(&stages.words()), self.up_to(only));
        for (program, number) in programs.iter().zip(1..) {
            // A command is to blame only while those before it pass every check.
            stages.job.only = only.filter(|_| number == programs.len());
            if number > 1 {
                stages.below("compile").hand_over(&program.name, program.version());
            }
            let output = program.judge(stages, (number == 1).then_some(options), &feed);
            stages.job.only = only;
            match output.filter(|_| stages.verdict.findings().next().is_none()) {
                Some(output) => feed = output,
                None => return,
            }
        }
    }
}
