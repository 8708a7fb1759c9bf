//! Compiles `proto/` with protox, so that nobody needs `protoc`.

use prost::Message;
use std::{env, error::Error, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    // `include_dir!` does not notice added or removed files by itself.
    println!("cargo::rerun-if-changed=corpus");

    // The JSON mapping reads these at run time. Facts have their own small set, as most runs
    // need no other.
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for name in ["facts", "transformations"] {
        let mut compiler = protox::Compiler::new(["proto"])?;
        compiler.include_imports(true).open_file(format!("{name}.proto"))?;
        let descriptors = compiler.file_descriptor_set().encode_to_vec();
        fs::write(out.join(format!("{name}.descriptors")), descriptors)?;
    }
    let files = protox::compile(["case.proto"], ["proto"])?;
    prost_build::Config::new().include_file("proto.rs").compile_fds(files)?;
    Ok(())
}
