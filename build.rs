//! Git starts guard several times for each commit, so its start-up is most of its cost.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |key: &str| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    // A fixed address spares the loader some 19,000 relocations, a fifth of start-up. The price is that the program's
    // own code is not placed at random, which matters little for a tool that holds no privilege and uses no network.
    if target("OS") == "linux" && target("ENV") == "gnu" && !target("FEATURE").contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
