//! Nothing that goes wrong is exit 0, and every error names its cause.

use crate::sandbox::Sandbox;

#[track_caller]
fn fails(repo: &Sandbox, arguments: &str, cause: &str) {
    let report = repo.json(2, &format!("guard check --format json {arguments}"));
    assert!(report["error"].as_str().unwrap().contains(cause), "no {cause:?} in {report}");
}

#[test]
fn a_broken_policy_is_reported_with_its_line() {
    let repo = Sandbox::new();
    for (policy, cause) in [
        ("[[protect]]\npahts = ['a']", "guard.toml:2: unknown key `pahts`; did you mean `paths`?"),
        ("[rules]\nprotected_path = 'off'", "did you mean `protected-path`?"),
        ("[rules]\nstray-file = 'warning'", "did you mean `warn`?"),
        ("[[protect]]\npaths = [\n'ok',\n'a[']", "guard.toml:4: bad pattern"),
        ("[[protect]]\npaths = ['legal\\old']", "write / between directories"),
        ("[[protect]]\npaths = ['../legal']", "from the repository's root"),
        ("[[protect]]\npaths = 'legal/'", "guard.toml:2"),
        ("[protect]\npaths = ['legal/']", "guard.toml:1"),
        ("[deletions]\nmax = -1", "guard.toml:2"),
        ("<<<<<<< HEAD", "guard.toml:1"),
    ] {
        repo.write("guard.toml", policy);
        fails(&repo, "", cause);
    }
    repo.write("guard.toml", b"# caf\xe9");
    fails(&repo, "", "not UTF-8");
}

#[test]
fn a_policy_may_fill_one_mebibyte() {
    let repo = Sandbox::new();
    repo.write("../full.toml", "#".repeat(1 << 20));
    repo.passes("--config ../full.toml");
    repo.sh("echo >> ../full.toml");
    fails(&repo, "--config ../full.toml", "1 MiB");
    fails(&repo, "--config /dev/zero", "1 MiB");
}

#[test]
fn a_broken_policy_cannot_be_committed_behind_a_sound_one() {
    let repo = Sandbox::new();
    repo.sh("echo broken >> guard.toml && git add guard.toml && git show HEAD:guard.toml > guard.toml");
    fails(&repo, "", "the new guard.toml");
}

#[test]
fn bad_arguments_are_named() {
    let repo = Sandbox::new();
    for (arguments, cause) in [
        ("--config nowhere.toml", "nowhere.toml"),
        ("--expect .", "root"),
        ("--expect-delete src/..", "root"),
        ("--expect ../elsewhere", "outside the repository"),
        ("--range nowhere..HEAD", "unknown revision `nowhere`"),
        ("--range main", "no range"),
        ("--range=--all..HEAD", "unknown revision"),
        ("--exepct src", "--exepct"),
        ("-C nowhere", "nowhere"),
        ("-C ../bin", "not a git repository"),
    ] {
        fails(&repo, arguments, cause);
    }
}

#[test]
fn a_damaged_repository_is_no_pass() {
    for (damage, cause) in [
        ("head -c 200 .git/index > ../cut && cp ../cut .git/index", "index"),
        (": > .git/index", "index"),
        ("printf XXXX | dd of=.git/index bs=1 seek=60 conv=notrunc 2>/dev/null", "index"),
        ("echo nonsense > .git/refs/heads/main", "HEAD"),
        (": > .git/refs/heads/main", "HEAD"),
        ("rm -f .git/objects/$(git rev-parse HEAD: | sed 's|..|&/|')", "cannot read"),
    ] {
        let repo = Sandbox::new();
        repo.sh(damage);
        fails(&repo, "", cause);
    }
}

#[test]
fn unresolved_conflicts_are_no_pass() {
    let repo = Sandbox::new();
    repo.sh("git switch -qc side && echo side > README.md && git commit -qam side && git switch -q main");
    repo.sh("echo main > README.md && git commit -qam main && ! git merge side");
    fails(&repo, "", "README.md");
}

#[test]
fn output_that_cannot_be_written_is_no_pass() {
    let repo = Sandbox::new();
    repo.exits(2, "exec 3> >(exit); wait $!; guard check --format json >&3");
    repo.sh(super::ACCIDENT);
    repo.exits(1, "exec 3> >(exit); wait $!; guard check >&3 2>&3");
}
