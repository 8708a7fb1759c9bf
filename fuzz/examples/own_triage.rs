//! spirv-morph's command line for another compiler: `own_triage triage ARTIFACTS -o reports`.

mod round_trip;

fn main() -> std::process::ExitCode {
    spirv_morph::main_with(|| round_trip::RoundTrip)
}
