//! Random findings over awkward names: their fixes, run in any order, clear them and lose no content.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::select;

use crate::sandbox::{Sandbox, seeded};

/// As bash words. Several would match the others if they were read as patterns.
const NAMES: [&str; 16] = [
    "a",
    "b",
    "'[ab]'",
    "'*'",
    "'?'",
    "-rf",
    "--rule",
    "':(top)a'",
    "':!b'",
    "'two words'",
    r#""it's""#,
    "'$(touch x)'",
    r"'back\slash'",
    r"$'new\nline'",
    r"$'\e[2J'",
    "계약서",
];

const FUNCTIONS: &str = r#"
export GIT_LITERAL_PATHSPECS=1
put() { rm -rf "./$1"; mkdir -p "$(dirname "./$1")" && { seq ${2}000 ${2}030; echo $((count += 1)); } > "./$1"; }
crowd() { for n in $(seq -f %060g 20); do put "$1/$n.key" $2; put "$1/$n.txt" $2; done; }
"#;

fn path() -> impl Strategy<Value = String> {
    prop::collection::vec(select(&NAMES[..]), 1..3).prop_map(|parts| parts.join("/"))
}

/// `$(pick N)` cannot carry a name that ends in a newline, and none does.
fn step() -> impl Strategy<Value = String> {
    let tracked = (0..100).prop_map(|number| format!(r#""$(pick {number})""#));
    prop_oneof![
        3 => (path(), 1..50).prop_map(|(path, family)| format!("put {path} {family}")),
        3 => (tracked.clone(), 1..50).prop_map(|(path, family)| format!("put {path} {family}")),
        3 => tracked.clone().prop_map(|path| format!("rm -f ./{path}")),
        3 => (tracked.clone(), path()).prop_map(|(from, to)| format!("git mv -- {from} {to}")),
        1 => tracked.clone().prop_map(|path| format!("git add -- {path}")),
        1 => tracked.prop_map(|path| format!("git rm -qf --cached -- {path}")),
        1 => path().prop_map(|path| format!("ln -s ../../out ./{path}")),
        1 => (path(), 1..50).prop_map(|(path, family)| format!("crowd {path} {family}")),
        3 => Just("git add -A".to_owned()),
    ]
}

const PICK: &str = r#"pick() {
    files=(); while IFS= read -rd '' file; do [ "$file" = guard.toml ] || files+=("$file"); done < <(git ls-files -z)
    printf %s "${files[$1 % ${#files[@]}]:-none}"
}"#;

fn words(repo: &Sandbox, script: &str) -> BTreeSet<String> {
    repo.sh(script).split(['\0', '\n']).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 30, ..seeded(24) })]

    #[test]
    fn fixes_in_any_order_clear_their_findings_and_lose_no_content(
        protected in select(&["a", "'[[]ab]'", "*.key", "two words/"][..]),
        hooks in select(&["true", "guard init"][..]),
        files in prop::collection::vec(path(), 4..12),
        steps in prop::collection::vec(step(), 4..12),
        rotation in 0..4_usize,
    ) {
        let repo = Sandbox::empty();
        repo.write("guard.toml", format!("[[protect]]\npaths = ['{}']\n[staging]\nmax_unnamed = 2", protected.trim_matches('\'')));
        let files: Vec<_> = files.iter().zip(100..).map(|(path, family)| format!("put {path} {family}")).collect();
        let (files, steps) = (files.join("\n"), steps.join("\n"));
        repo.sh(&format!("set +e; {FUNCTIONS}{PICK}\ngit init -q\n{files}\ngit add -A; git commit -qm start; {hooks}\n{steps}\ntrue"));

        let on_disk = || words(&repo, "find . -name .git -prune -o -type f -exec git hash-object -- {} +");
        let staged = || words(&repo, "git ls-files -s | cut -d' ' -f2");
        let copies = || words(&repo, "git diff --cached -C100% --find-copies-harder --diff-filter=C --name-only -z");
        let (files_before, staged_before, copies_before) = (on_disk(), staged(), copies());
        if repo.run("guard check").code != Some(0) {
            let mut findings = repo.findings(1, "");
            let turn = rotation % findings.len();
            findings.rotate_left(turn);
            for fix in findings.iter().map(|finding| finding["fix"].as_str().unwrap()) {
                prop_assert!(fix.len() < 1500, "{fix}");
                repo.sh(&format!("cd / && {fix}"));
            }
        }
        repo.findings(0, "");
        prop_assert!(files_before.is_subset(&on_disk()));
        prop_assert!(copies().is_subset(&copies_before));
        let kept = repo.sh("for id in $(guard snapshot --list | cut -d' ' -f1); do (
                cp -a . ../$id; cd ../$id; find . -mindepth 1 -maxdepth 1 ! -name .git -exec rm -r {} +
                guard restore --from $id --staged; git add -A; git ls-files -s
            ) done
            git rev-list --objects --all; git ls-files -s; export GIT_INDEX_FILE=../all; git add -A; git ls-files -s");
        prop_assert!(staged_before.iter().all(|blob| kept.contains(blob)));
    }
}
