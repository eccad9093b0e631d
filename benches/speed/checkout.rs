//! The private checkout against a copy of the worktree, and what it adds to a commit.

use std::fs;
use std::process::Command;

use crate::measure::{in_turn, once, row};
use crate::repository::{Repository, file};

const SIZE: &str = "20,000 tracked and 30,000 ignored files";

pub fn run() {
    let repository = Repository::checked_out(20_000);
    for number in 0..30_000 {
        let path = repository.root.join(format!("node_modules/package{}/lib/{number}.js", number / 20));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "module.exports = 1;\n".repeat(100)).unwrap();
    }
    repository.sh("echo node_modules >> .git/info/exclude && mkdir ../tmp");
    uses(&repository);
    commits(&repository);
    rebuilds();
}

/// Guard, with its checkouts beside the repository.
pub fn guard(repository: &Repository, args: &[&str]) -> Command {
    let mut guard = repository.command("guard", args);
    guard.env("TMPDIR", repository.root.with_file_name("tmp"));
    guard
}

fn uses(repository: &Repository) {
    let mut edits = 0;
    let mut tried = || {
        edits += 1;
        repository.agent("ant").edit(&file(edits), "value_1 ", "edited ");
        once(&mut guard(repository, &["try", "--by", "ant", "--", "true"]), 0)
    };
    let mut copy = || {
        repository.sh("rm -rf ../copy");
        once(&mut repository.command("cp", &["-a", ".", "../copy"]), 0)
    };
    let mut first = || {
        repository.sh("rm -rf ../tmp/*");
        tried()
    };
    let [own, other] = in_turn(3, [&mut first, &mut copy]);
    row(&format!("the first `guard try`, {SIZE}"), own, "`cp -a`", other);
    let [own, other] = in_turn(5, [&mut tried, &mut copy]);
    row("a later one, after an edit", own, "`cp -a`", other);
}

fn commits(repository: &Repository) {
    let path = file(19_999);
    let edit = || repository.sh(&format!("echo edit >> {path}"));
    let mut own = || {
        edit();
        once(&mut guard(repository, &["commit", "-m", "Edit", &path]), 0)
    };
    let mut plain = || {
        edit();
        once(&mut repository.command("git", &["commit", "-qm", "Edit", &path]), 0)
    };
    let [cost, other] = in_turn(11, [&mut own, &mut plain]);
    row("`guard commit FILE` with no hooks", cost, "`git commit FILE`", other);
    repository.sh("printf '#!/bin/sh\\n' > .git/hooks/pre-commit && chmod +x .git/hooks/pre-commit");
    let [cost, other] = in_turn(5, [&mut own, &mut plain]);
    row("the same with an empty hook", cost, "`git commit FILE`", other);
}

/// The dependency's build script takes a second, so a rebuild of it would show.
fn rebuilds() {
    let repository = Repository::checked_out(100);
    let toolchain = fs::canonicalize(env!("CARGO")).unwrap().with_file_name("");
    repository.sh(r#"mkdir -p src ../tmp ../slow/src && touch ../slow/src/lib.rs && echo target >> .git/info/exclude
        echo 'fn main() { std::thread::sleep(std::time::Duration::from_secs(1)) }' > ../slow/build.rs
        printf '[package]\nname = "slow"\n' > ../slow/Cargo.toml
        printf '[package]\nname = "app"\n[dependencies]\nslow = {path = "%s/slow"}\n' "$HOME" > Cargo.toml
        echo 'fn main() {}' > src/main.rs"#);
    let line = format!("PATH='{}':$PATH; cargo build --offline 2> ~/said", toolchain.display());
    repository.sh(&line);
    let build = |mut command: Command| {
        repository.sh("echo '// edit' >> src/main.rs");
        let cost = once(&mut command, 0);
        assert_eq!(repository.sh("grep -o 'Compiling [a-z]*' ~/said"), "Compiling app");
        cost
    };
    let mut tried = || build(guard(&repository, &["try", "--", "sh", "-c", &line]));
    let [own, other] = in_turn(5, [&mut tried, &mut || build(repository.command("sh", &["-c", &line]))]);
    row("`guard try -- cargo build` after a one-line edit", own, "`cargo build`", other);
}
