//! Links the image without a C library, at the address where Xen is asked to load it.

use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=image.ld");
    // Cargo keeps these flags even if the sources move, as pip's do, so they name a copy in Cargo's own folder.
    let copy = env::var("OUT_DIR").expect("Cargo names a folder") + "/image.ld";
    fs::write(&copy, include_str!("image.ld")).expect("that folder can be written");
    let script = &format!("-T{copy}");
    for flag in ["-nostartfiles", "-nostdlib", "-static", "-no-pie", "-Wl,--build-id=none,-z,norelro", script]
    {
        println!("cargo::rustc-link-arg-bins={flag}");
        // `clicknet build` uses this script for a package that has none.
        if fs::exists("examples").unwrap_or(false) {
            println!("cargo::rustc-link-arg-examples={flag}");
        }
    }
}
