//! What a report's stored command says about its compiler. A report may come from anyone, so this is
//! only ever shown, and never run.

use super::Report;

impl Report {
    /// The options that name its compiler, as a shell takes them. None for a compiler that is linked
    /// in, and for our own bugs.
    pub fn compiler_options(&self) -> Option<String> {
        let words = shell_words::split(&self.command).ok()?.into_iter();
        let words = words.skip_while(|word| word != "--compiler" && word != "--vulkan");
        let words = Vec::from_iter(words.take_while(|word| word != "--timeout"));
        (!words.is_empty()).then(|| shell_words::join(words).replace(char::is_control, "?"))
    }
}
