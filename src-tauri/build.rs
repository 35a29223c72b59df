fn main() {
    // The page is embedded, and `cargo xtask app` adds the designer to it after the first build.
    println!("cargo:rerun-if-changed=web");
    tauri_build::build();
}
