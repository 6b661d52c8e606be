//! Generates the messages and clients from `gen/`, a copy of Tenon's protos. It needs no `protoc`.

use std::{error::Error, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=gen");
    let mut files = Vec::new();
    for entry in fs::read_dir("gen/tenon/v1")? {
        files.push(entry?.path());
    }
    files.sort();
    tonic_prost_build::configure()
        .build_server(false)
        // A binary value is then a view of its message, and not a copy.
        .bytes(".tenon.v1.BinaryValue.data")
        .compile_fds(protox::compile(files, ["gen"])?)?;
    Ok(())
}
