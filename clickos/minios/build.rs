//! Links the image without a C library, at the address where Xen is asked to load it.

fn main() {
    println!("cargo::rerun-if-changed=image.ld");
    let script = concat!("-T", env!("CARGO_MANIFEST_DIR"), "/image.ld");
    for flag in ["-nostartfiles", "-nostdlib", "-static", "-no-pie", "-Wl,--build-id=none,-z,norelro", script]
    {
        println!("cargo::rustc-link-arg-bins={flag}");
        println!("cargo::rustc-link-arg-examples={flag}");
    }
}
