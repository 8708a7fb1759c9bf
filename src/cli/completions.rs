//! `spirv-morph completions`.

use super::Cli;
use crate::failure::{Status, say};
use clap::CommandFactory;
use clap_complete::Shell;

#[derive(clap::Args)]
pub struct Args {
    /// The shell to write the script for
    shell: Shell,
}

impl Args {
    pub fn run(self) -> Status {
        // clap_complete would offer the hidden subcommands too.
        let all = Cli::command();
        let mut shown = clap::Command::new("spirv-morph")
            .version(env!("CARGO_PKG_VERSION"))
            .args(all.get_arguments().map(|arg| arg.clone().required(false)))
            .subcommands(all.get_subcommands().filter(|command| !command.is_hide_set()).cloned());
        // It also panics if it cannot write.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut shown, "spirv-morph", &mut script);
        say(String::from_utf8_lossy(&script).trim_end());
        Ok(())
    }
}
