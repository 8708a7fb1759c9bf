//! Compiles `proto/` with protox, so that nobody needs `protoc`.

use heck::ToUpperCamelCase;
use prost::Message;
use protox::prost_reflect::prost_types::FileDescriptorSet;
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
    fs::write(out.join("kinds.rs"), kinds(&files))?;
    prost_build::Config::new().include_file("proto.rs").compile_fds(files)?;
    Ok(())
}

/// A call of the `kinds!` macro, with a row for each field of the message `Transformation`.
fn kinds(files: &FileDescriptorSet) -> String {
    let messages = files.file.iter().flat_map(|file| &file.message_type);
    let fields =
        messages.filter(|message| message.name() == "Transformation").flat_map(|m| &m.field);
    let rows = fields.map(|field| {
        let (name, message) =
            (field.name(), field.type_name().rsplit('.').next().unwrap_or_default());
        format!("{} {name:?} {} {message}\n", field.number(), name.to_upper_camel_case())
    });
    format!("kinds! {{\n{}}}\n", rows.collect::<String>())
}
