//! Lists the shipped scenarios for the binary to carry, and fingerprints the source.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let root =
        PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").expect("cargo names the crate's folder"));
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo names a folder for output"));

    let scenarios = root.join("scenarios");
    let mut list = String::from("&[\n");
    for path in files(&scenarios)? {
        let name =
            path.strip_prefix(&scenarios).unwrap_or(&path).to_string_lossy().replace('\\', "/");
        // No absolute path: cargo reuses this list for a copy of the crate in another folder.
        let file = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios/", {name:?})"#);
        list += &format!("({name:?}, include_bytes!({file})),\n");
    }
    fs::write(out.join("shipped.rs"), list + "]")?;

    // A sweep must not reuse runs of a simulator that was edited without a new version number.
    let mut hash: u64 = 0xcbf2_9ce4_8422_2325;
    let source = root.join("src");
    for path in files(&source)?.into_iter().filter(|path| !is_test(path, &source)) {
        // A new file of the product is noticed through the file that declares its module.
        println!("cargo::rerun-if-changed={}", path.strip_prefix(&root).unwrap_or(&path).display());
        for byte in fs::read(path)?.into_iter().filter(|byte| *byte != b'\r') {
            hash = (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
    }
    println!("cargo::rustc-env=OFFERSIM_SOURCE_HASH={hash:016x}");
    println!("cargo::rerun-if-changed=scenarios");
    Ok(())
}

/// An edit to a test changes no result, so it should neither void a sweep nor rebuild the binary.
fn is_test(path: &Path, source: &Path) -> bool {
    let mut parts = path.strip_prefix(source).unwrap_or(path).iter();
    parts.any(|part| ["tests", "tests.rs", "testing.rs"].iter().any(|name| part == *name))
}

/// The files in a folder and below it, sorted, without hidden ones and results.
fn files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name();
        match entry.path() {
            _ if name == "out" || name.as_encoded_bytes().starts_with(b".") => {}
            path if path.is_dir() => found.extend(files(&path)?),
            path => found.push(path),
        }
    }
    found.sort();
    Ok(found)
}
