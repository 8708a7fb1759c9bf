//! The `spirv-morph` binary.

fn main() -> std::process::ExitCode {
    spirv_morph::main()
}
