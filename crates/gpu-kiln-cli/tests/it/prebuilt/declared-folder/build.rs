fn main() {
    println!("cargo::rerun-if-changed=data");
    println!("cargo::rustc-check-cfg=cfg(target_arch, values(\"spirv\"))");
}
