//! The command line, with a file for each subcommand. It holds arguments and printing only.

mod campaign;
mod check;
mod compat;
mod completions;
mod generate;
mod internal;
mod known;
mod list;
mod options;
mod replay;
mod repro;
mod run;
mod seed;
mod shader;
mod shrink;
mod triage;

use crate::{
    check::{Compiler, Finding},
    compilers::link,
    panics::catch_panic,
    status::start_log,
};
use clap::{Parser, Subcommand};
use std::process::ExitCode;

/// A metamorphic fuzzer for SPIR-V shader compilers.
///
/// Without a subcommand, it takes the command line of Khronos' spirv-fuzz.
#[derive(Parser)]
#[command(
    name = "spirv-morph",
    version,
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    arg_required_else_help = true,
    args_override_self = true,
    after_help = "Exit status: 0 clean, 1 bad input, 2 bad usage, 3 a finding, 4 no verdict (run)."
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    compat: compat::Args,
}

// Building the options of every subcommand would take a twentieth of a replay. They are built late,
// so a doc comment on a struct of arguments would replace its subcommand's summary.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Make variants of a shader that compute what it does
    Generate(generate::Args),
    /// Apply a stored sequence of transformations to a shader
    Replay(replay::Args),
    /// Run every oracle on one module, and report known findings too
    Check(check::Args),
    /// Interpret a shader, and print its outputs as JSON
    Run(run::Args),
    /// Run a fuzzer artifact again, and name the guilty step
    Repro(repro::Args),
    /// Shrink a sequence of transformations to the few that a failure needs
    Shrink(shrink::Args),
    /// Turn artifacts into one small report for each distinct bug
    Triage(triage::Args),
    /// Write corpus files for the fuzz targets
    Seed(seed::Args),
    /// Fuzz a compiler, a Vulkan driver or naga, and write a report for each bug
    Campaign(campaign::Args),
    /// Say which known bugs still reproduce, and which are fixed
    Known(known::Args),
    /// List the transformations
    List,
    /// Print a completion script for a shell
    Completions(completions::Args),
    #[command(flatten)]
    Internal(internal::Internal),
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    ExitCode::from(status())
}

/// Runs spirv-morph's command line with another compiler in naga's place. `triage`, `repro`, `check`
/// and `shrink` then work on that compiler, and so does `campaign --linked`.
///
/// Call it from the `main` of a binary of your own, as `fuzz/examples/own_triage.rs` in the repository
/// does. The binary starts copies of itself, so that a crash of the compiler is a finding.
pub fn main_with<C: Compiler + 'static>(make: fn() -> C) -> ExitCode {
    link(make);
    main()
}

/// [`main`], with the exit status as a number.
pub fn status() -> u8 {
    start_log();
    let cli = Cli::parse();
    if let Some(line) = crate::check::skipped_stages()
        && !matches!(cli.command, Some(Command::Internal(_)))
    {
        crate::status::note(format_args!("note: {line}"));
    }
    let outcome = catch_panic(|| match cli.command {
        Some(Command::Generate(args)) => args.run(),
        Some(Command::Replay(args)) => args.run(),
        Some(Command::Check(args)) => args.run(),
        Some(Command::Run(args)) => args.run(),
        Some(Command::Repro(args)) => args.run(),
        Some(Command::Shrink(args)) => args.run(),
        Some(Command::Triage(args)) => args.run(),
        Some(Command::Seed(args)) => args.run(),
        Some(Command::Campaign(args)) => args.run(),
        Some(Command::Internal(internal)) => internal.run(),
        Some(Command::Known(args)) => args.run(),
        Some(Command::Completions(args)) => args.run(),
        Some(Command::List) => list::run(),
        None => cli.compat.run(),
    });
    match outcome.unwrap_or_else(|panic| Err(Finding::our_panic("cli", &panic).into())) {
        Ok(()) => 0,
        Err(failure) => failure.exit(),
    }
}
