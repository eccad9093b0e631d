//! `guard verify` in a large repository, and `guard run` under a flood of output.

use std::fs;

use crate::measure::{in_turn, once, row};
use crate::repository::{Repository, file};

const PATTERN: &str = "#[0-9a-fA-F]{6}";
const GIGABYTE: &str = "head -c 1000000000";

pub fn run() {
    verifying();
    running();
}

fn verifying() {
    let repository = Repository::checked_out(100_000);
    let compare = |case: &str, contract: &str, codes: [i32; 2], git: &[&str]| {
        fs::write(repository.root.join("../task.toml"), contract).unwrap();
        let mut guard = || once(&mut repository.command("guard", &["verify", "../task.toml"]), codes[0]);
        let [own, other] = in_turn(7, [&mut guard, &mut || once(&mut repository.command("git", git), codes[1])]);
        row(&format!("{case}, 100,000 files"), own, &format!("git {}", git[0]), other);
    };
    let (absent, grep) = (format!("[[absent]]\npattern = '{PATTERN}'\nin = ['.']\n"), ["grep", "-nE", PATTERN]);
    let edited = file(70_000);
    compare("a pattern that is absent", &absent, [0, 1], &grep);
    repository.sh(&format!("echo '#ff0000' >> {edited} && echo '## Findings' > report.md"));
    compare("a pattern with a leftover", &absent, [1, 0], &grep);
    let contract = format!(
        "scope = ['package28/']\nmust_change = ['{edited}']\nblocker = 'blocker.md'
        [[artifact]]\npath = 'report.md'\nmatches = ['^## Findings']
        [[present]]\npattern = '{PATTERN}'\nin = ['package28/']"
    );
    compare("a contract with no command", &contract, [0, 0], &["status"]);
}

fn running() {
    let repository = Repository::checked_out(1000);
    let event =
        r#"{"type":"item.completed","item":{"type":"command_execution","aggregated_output":"'$(seq -s . 300)'"}}"#;
    for (case, producer, code) in [
        ("short lines", format!("yes | {GIGABYTE}"), 0),
        ("no line break", format!("{GIGABYTE} /dev/zero"), 0),
        ("a host's events", format!("yes '{event}' | {GIGABYTE}"), 1),
        ("one JSON string", format!(r#"printf '{{"data":"'; tr '\0' x < /dev/zero | {GIGABYTE}"#), 0),
    ] {
        let teed = format!("({producer}) | tee ../kept; rm ../kept");
        let mut guard = || once(&mut repository.command("guard", &["run", "--", "sh", "-c", &producer]), code);
        let [own, other] = in_turn(1, [&mut guard, &mut || once(&mut repository.command("sh", &["-c", &teed]), 0)]);
        row(&format!("guard run, 1 GB, {case}"), own, "tee", other);
    }
}
