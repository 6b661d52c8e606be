//! Generates the client from `gen/`, a copy of Tenon's protos. It needs no `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=gen");
    let protos = protox::compile(["tenon/v1/plugin.proto"], ["gen"])?;
    tonic_prost_build::configure()
        .build_server(false)
        .compile_fds(protos)?;
    Ok(())
}
