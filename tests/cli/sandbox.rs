//! A throwaway repository with a cleared environment and its own `HOME`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;
use tempfile::TempDir;

pub const POLICY: &str = r#"[[protect]]
paths = ["contracts/"]
reason = "signed originals"

[[protect]]
paths = ["migrations/"]
allow = ["add"]
"#;

const GIT_CONFIG: &str = "[user]
name = Test
email = test@example.com
[init]
defaultBranch = main
[core]
editor = true
[protocol \"file\"]
allow = always
[maintenance]
auto = false
[gc]
auto = 0
";

/// The tests' scripts use GNU's tools and a recent bash. On macOS, Homebrew's go before the system's.
static PATH: LazyLock<String> = LazyLock::new(|| {
    let inherited = std::env::var("PATH").unwrap();
    if !cfg!(target_os = "macos") {
        return inherited;
    }
    let advice = "the tests need `brew install bash coreutils findutils gnu-sed grep`";
    let prefix = String::from_utf8(Command::new("brew").arg("--prefix").output().expect(advice).stdout).unwrap();
    let places = ["coreutils", "findutils", "gnu-sed", "grep"].map(|package| format!("{package}/libexec/gnubin"));
    let places = places.iter().map(String::as_str).chain(["bash/bin"]);
    let places: Vec<_> = places.map(|place| format!("{}/opt/{place}", prefix.trim())).collect();
    assert!(places.iter().all(|place| Path::new(place).is_dir()), "{advice}");
    format!("{}:{inherited}", places.join(":"))
});

/// Settings for a property test: seeded, and `cases` long unless `PROPTEST_CASES` or `PROPTEST_RNG_SEED` say otherwise.
pub fn seeded(cases: u32) -> Config {
    let config = Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    proptest::test_runner::contextualize_config(config)
}

/// A file of this project, such as a fixture or a page of the manual.
pub fn project_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[derive(Debug)]
pub struct Outcome {
    /// `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Asserts that either stream holds `expected`.
    #[track_caller]
    pub fn says(&self, expected: &str) -> &Self {
        assert!(self.text().contains(expected), "no {expected:?} in:\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn omits(&self, unwanted: &str) -> &Self {
        assert!(!self.text().contains(unwanted), "{unwanted:?} in:\n{}", self.text());
        self
    }

    /// The first fix that a refusal offers.
    #[track_caller]
    pub fn fix(&self) -> &str {
        let fix = self.stderr.lines().find_map(|line| line.strip_prefix("  fix: "));
        fix.unwrap_or_else(|| panic!("no fix in:\n{}", self.text()))
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.stderr, self.stdout)
    }
}

pub struct Sandbox {
    _keep: TempDir,
    /// Holds the repository and `bin/`, which leads `PATH` and has `guard` in it.
    pub home: PathBuf,
    /// Where scripts run: at first `repo` in `home`.
    pub dir: PathBuf,
}

impl Sandbox {
    /// An empty directory that is no repository yet.
    pub fn empty() -> Self {
        let keep = TempDir::new().unwrap();
        let home = keep.path().canonicalize().unwrap();
        let dir = home.join("repo");
        fs::create_dir(&dir).unwrap();
        fs::create_dir(home.join("bin")).unwrap();
        symlink(env!("CARGO_BIN_EXE_guard"), home.join("bin/guard")).unwrap();
        fs::write(home.join(".gitconfig"), GIT_CONFIG).unwrap();
        Self { _keep: keep, home, dir }
    }

    /// One commit with [`POLICY`], `contracts/{1..23}.txt`, `migrations/1.sql`, `src/{a,b,c}.rs` of 100 lines,
    /// `docs/guide.md`, `README.md` and a `.gitignore` of `target/`. No hooks.
    pub fn new() -> Self {
        Self::with_policy("")
    }

    /// Like [`new`](Self::new), with more in `guard.toml`.
    pub fn with_policy(extra: &str) -> Self {
        let sandbox = Self::empty();
        let fill = |path: &str, lines: usize| {
            sandbox.write(path, (1..=lines).map(|line| format!("{path} {line}\n")).collect::<Vec<_>>().concat());
        };
        (1..=23).for_each(|number| fill(&format!("contracts/{number}.txt"), 2));
        for path in ["src/a.rs", "src/b.rs", "src/c.rs"] {
            fill(path, 100);
        }
        for path in ["migrations/1.sql", "docs/guide.md", "README.md"] {
            fill(path, 10);
        }
        sandbox.write("guard.toml", format!("{POLICY}{extra}"));
        sandbox.write(".gitignore", "target/\n");
        sandbox.sh("git init -q --template= && mkdir .git/hooks && git add . && git commit -qm start");
        sandbox
    }

    /// Makes a new repository with these options of `git init`. False only for reftable under a git before 2.45.
    #[track_caller]
    pub fn begins_anew(&self, options: &str) -> bool {
        let is_known = !options.contains("--ref-format") || self.run("git init -h").text().contains("ref-format");
        if is_known {
            self.sh(&format!("rm -rf .git; git init -q {options}"));
        }
        is_known
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap()
    }

    /// A program in the sealed environment, for tests that must signal or kill it.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.dir).env_clear();
        command.env("PATH", format!("{}/bin:{}", self.home.display(), *PATH));
        command.env("HOME", &self.home).env("GIT_CEILING_DIRECTORIES", self.home.parent().unwrap());
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("LC_ALL", "C.UTF-8");
        command
    }

    /// Runs a script under `bash -e`.
    pub fn run(&self, script: &str) -> Outcome {
        self.run_with_input(script, "")
    }

    pub fn run_with_input(&self, script: &str, input: impl Into<Vec<u8>>) -> Outcome {
        let mut bash = assert_cmd::Command::from_std(self.command("bash"));
        let output = bash.args(["-ec", script]).write_stdin(input).timeout(Duration::from_mins(5)).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Outcome { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(&self, code: i32, script: &str) -> Outcome {
        let outcome = self.run(script);
        assert_eq!(outcome.code, Some(code), "`{script}` said:\n{}", outcome.text());
        outcome
    }

    /// The output of a script that must succeed, without its final newline.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.exits(0, script).stdout.trim_end().to_owned()
    }

    /// The object that a script prints, after checking the fields that every one has.
    #[track_caller]
    pub fn json(&self, code: i32, script: &str) -> Value {
        let report: Value = serde_json::from_str(&self.exits(code, script).stdout).unwrap();
        assert_eq!((&report["version"], &report["ok"]), (&1.into(), &(code == 0).into()), "{report}");
        assert_eq!(report["error"].is_string(), code == 2, "{report}");
        report
    }

    /// Asserts that a script succeeds and moves HEAD.
    #[track_caller]
    pub fn lands(&self, script: &str) -> Outcome {
        let before = self.head();
        let outcome = self.exits(0, script);
        assert_ne!(self.head(), before, "`{script}` made no commit");
        outcome
    }

    /// Asserts that a script fails under `rule` and leaves HEAD alone.
    #[track_caller]
    pub fn refused(&self, rule: &str, script: &str) -> Outcome {
        let before = self.head();
        let outcome = self.run(script);
        assert!(outcome.code != Some(0) && self.head() == before, "`{script}` landed:\n{}", outcome.text());
        outcome.says(&format!("error[{rule}]"));
        outcome
    }

    fn head(&self) -> Vec<u8> {
        self.command("git").args(["rev-parse", "--quiet", "--verify", "HEAD"]).output().unwrap().stdout
    }
}
