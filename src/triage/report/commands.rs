//! What a report's stored command says about its compiler. A report may come from anyone, so all of
//! this is only ever shown, and never run.

use super::Report;
use crate::execute::Validation;

impl Report {
    /// The option that names its compiler, and that option's value. None for naga, and for our own bugs.
    fn compiler(&self) -> Option<(String, Option<String>)> {
        let words = shell_words::split(&self.command).ok()?.into_iter();
        let mut words = words.skip_while(|word| word != "--compiler" && word != "--vulkan");
        let option = words.next()?;
        Some((
            option.clone(),
            words.next().filter(|it| option == "--compiler" || it.starts_with("--device=")),
        ))
    }

    /// That option, as a shell takes it.
    pub fn compiler_option(&self) -> Option<String> {
        let (option, value) = self.compiler()?;
        Some(shell_words::join([option].into_iter().chain(value)).replace(char::is_control, "?"))
    }

    /// The commands that show the failure without spirv-morph, if the compiler is a command.
    pub(super) fn own_commands(&self) -> Option<String> {
        let (_, template) = self.compiler().filter(|(option, _)| option == "--compiler")?;
        let (words, reduced) = (shell_words::split(&template?).ok()?, self.bug.reduced.as_ref()?);
        let fill = |word: &String| word.replace("{in}", "reduced.spv").replace("{out}", "out.spv");
        let mut commands = shell_words::join(words.iter().map(fill));
        let signature = self.bug.finding.signature.to_string();
        let is_invalid =
            ["/output-valid: ", "/output-spirv-val: "].iter().any(|it| signature.contains(it));
        if let Validation::Accepted(environment) = &reduced.validation
            && is_invalid
            && words.iter().any(|word| word.ends_with("{out}"))
        {
            commands +=
                &format!("\nspirv-val --target-env {} out.spv", shell_words::quote(environment));
        }
        Some(commands)
    }
}
