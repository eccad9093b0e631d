//! What an ignored file or directory is for, which decides whether a private checkout gets it.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// Copied and kept in step, however large.
    Dependencies,
    /// Its tool checks it against the sources, so it is copied once and is then the checkout's own.
    Cache,
    /// It may hold anyone's lines, so it is never copied or kept.
    Output,
    /// Output that nobody misses.
    Bytecode,
    /// Settings and data, which are copied and kept in step if they are small enough.
    Other,
}

const DEPENDENCIES: &str =
    "node_modules .venv venv vendor deps bower_components Pods .yarn .pnpm-store .terraform .pixi";
const CACHES: &str = "target .gradle .mypy_cache .ruff_cache .zig-cache .turbo .tox .nox";
const OUTPUT: &str = "dist build out obj _build .build .next .nuxt .output .svelte-kit .angular .parcel-cache zig-out \
    dist-newstyle .stack-work DerivedData coverage htmlcov .nyc_output .pytest_cache";
const OUTPUT_BESIDE_PACKAGE: &str = "lib es esm cjs";
const OUTPUT_EXTENSIONS: &str = "o a class rlib tsbuildinfo";
/// These builds leave the classes of deleted sources in `target`.
const JAVA_MANIFESTS: [&str; 2] = ["pom.xml", "build.sbt"];

impl Purpose {
    /// For a path below `root`. The innermost name that tells anything decides.
    pub fn of(root: &Path, path: &Path) -> Self {
        let mut known = path.ancestors().take_while(|above| *above != root).filter_map(Self::of_name);
        known.next().unwrap_or(Self::Other)
    }

    pub fn of_name(path: &Path) -> Option<Self> {
        let (name, extension) = (path.file_name()?, path.extension().unwrap_or_default());
        let is_one_of = |names: &str| names.split(' ').any(|known| known == name);
        let holds = |mark: &str| path.join(mark).exists();
        let is_beside = |manifest: &str| path.with_file_name(manifest).exists();
        if is_one_of(DEPENDENCIES) || holds("pyvenv.cfg") || holds("conda-meta") {
            Some(Self::Dependencies)
        } else if name == "__pycache__" || extension == "pyc" {
            Some(Self::Bytecode)
        } else if is_one_of(OUTPUT)
            || OUTPUT_EXTENSIONS.split(' ').any(|known| known == extension)
            || is_one_of(OUTPUT_BESIDE_PACKAGE) && is_beside("package.json")
            || name == "target" && JAVA_MANIFESTS.into_iter().any(is_beside)
            || holds("CMakeCache.txt")
        {
            Some(Self::Output)
        } else {
            (is_one_of(CACHES) || holds("CACHEDIR.TAG")).then_some(Self::Cache)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn names_and_the_files_around_them_tell_the_purpose() {
        let root = tempfile::tempdir().unwrap();
        for file in ["env/pyvenv.cfg", "env/CACHEDIR.TAG", "cargo/CACHEDIR.TAG", "java/pom.xml", "web/package.json"] {
            fs::create_dir_all(root.path().join(file).parent().unwrap()).unwrap();
            fs::write(root.path().join(file), "").unwrap();
        }
        for (paths, purpose) in [
            ("env build/node_modules", Purpose::Dependencies),
            ("target target/debug cargo", Purpose::Cache),
            ("dist/app.js java/target web/lib src/a.o", Purpose::Output),
            ("src/__pycache__", Purpose::Bytecode),
            (".env lib data", Purpose::Other),
        ] {
            for path in paths.split(' ') {
                assert_eq!(Purpose::of(root.path(), &root.path().join(path)), purpose, "{path}");
            }
        }
    }
}
