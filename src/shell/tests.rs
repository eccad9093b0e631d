use std::fs;

use bstr::ByteSlice;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// The instructions of a line in a directory with `a.rs`, `b.rs`, `.hidden` and `sub/c.rs`, which is shown as `.`.
fn instructions(line: &str) -> Result<String> {
    let root = tempfile::tempdir()?;
    fs::create_dir(root.path().join("sub"))?;
    for name in ["a.rs", "b.rs", ".hidden", "sub/c.rs"] {
        fs::write(root.path().join(name), "text")?;
    }
    let start = Start { directory: root.path().into(), home: Some("/home/me".into()), temporary: "/scratch".into() };
    let describe = |instruction: &Instruction| match instruction {
        Instruction::Run(command) if ["echo", "cat", "printf", "mktemp", "mkdir"].contains(&&*command.program) => None,
        Instruction::Run(command) => {
            let arguments = command.arguments().into_iter().map(|word| format!(" <{}>", shown(&word).as_bstr()));
            let place = match (&command.directory, &*command.directory.path == root.path()) {
                (Directory { known: false, .. }, _) => " in …".to_owned(),
                (_, true) => String::new(),
                (directory, false) => format!(" in {}", directory.path.display()),
            };
            Some(format!("{}{}{place}", command.program, arguments.collect::<String>()))
        }
        Instruction::Redirect(Redirection { target: Location::Exactly(path), appends, .. }) => {
            Some(format!("{} {}", if *appends { ">>" } else { ">" }, path.display()))
        }
        Instruction::Redirect(_) => Some("> …".to_owned()),
        Instruction::Assign(..) => None,
        Instruction::Unread(..) => Some("unread".to_owned()),
    };
    let instructions: Vec<_> = read(line, &start)?.iter().filter_map(describe).collect();
    Ok(instructions.join("; ").replace(root.path().to_str().unwrap(), "."))
}

#[track_caller]
fn assert_reads(cases: &[(&str, &str)]) {
    let wrong: Vec<_> = cases.iter().map(|(line, wanted)| (line, instructions(line).unwrap(), wanted)).collect();
    let wrong: Vec<_> = wrong.into_iter().filter(|(_, got, wanted)| got != *wanted).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn words_are_what_bash_would_pass() {
    assert_reads(&[
        (r#"\x a\ b 'c d' "e\"f\g" $'\x41\n' "" g""h"#, "x <a b> <c d> <e\"f\\g> <A\n> <> <gh>"),
        ("/usr/bin/x re\\\nset", "x <reset>"),
        (r"x $'\xed\x95\x9c'", "x <한>"),
        ("x *.rs '*.rs' \\*.rs *.none */c.r? .h*", "x <a.rs> <b.rs> <*.rs> <*.rs> <*.none> <sub/c.rs> <.hidden>"),
        ("x {a,b}.rs {08..10} stash@{0} {} '{a,b}'", "x <a.rs> <b.rs> <08> <09> <10> <stash@{0}> <{}> <{a,b}>"),
        ("x sub/{1..99999999}", "x <sub/…>"),
        ("x ~ ~/a '~' $HOME ${TMPDIR:-/t}", "x </home/me> </home/me/a> <~> </home/me> </scratch>"),
        (r#"v='a b'; e=; x $v "$v" ${v}c $e ${e:-d}"#, "x <a> <b> <a b> <a> <bc> <d>"),
        (r#"v=(a 'b c'); v+=(d); x "${v[@]}""#, "x <a> <b c> <d>"),
        ("v=1; v=2 x $v; y $v", "x <1>; y <1>"),
        ("v=a; [ -n b ] && v=b && x $v; y $v", "x <b>; y <…>"),
        ("v=a; while t; do x $v; v=b; done", "t; x <a>; t; x <…>"),
        ("v=a; printf -v v b; x $v", "x <…>"),
        ("IFS=,; v='a b,c'; x $v", "x <a b> <c>"),
        ("x **/c.rs sub/**/*", "x <sub/c.rs> <sub/c.rs>"),
        ("x $v sub/$v $((1+1))", "x <…> <sub/…> <…>"),
        ("v=a; if t; then v=b; fi; x $v", "t; x <…>"),
        ("v=a; (v=b); v=c | t; x $v", "t; x <a>"),
        ("x $(echo a b) \"`echo c`\" $(printf '%s.rs ' d e)", "x <a> <b> <c> <d.rs> <e.rs>"),
    ]);
}

#[test]
fn commands_are_found_wherever_a_shell_would_run_them() {
    assert_reads(&[
        ("a && b || c; d | e & f", "a; b; c; d; e; f"),
        ("if a; then b; elif c; then d; else e; fi; while f; do g; done", "a; b; c; d; e; f; g"),
        ("case $(a) in p) b;; esac; time c; ! d", "a; b; c; d"),
        ("for f in *.rs z; do x $f; done", "x <a.rs>; x <b.rs>; x <z>"),
        ("f() { x \"$@\" $1; f; }; g() { y; }; f a b", "x <a> <b> <a>; f"),
        ("echo ${v:-$(a)} $(( $(b) )) <(c); [[ -n $(d) ]]; v=$(e); export w=$(f)", "a; b; c; d; e; f"),
        ("echo `echo \\`a\\``", "a"),
        ("cat <<E\n$(a) `b` \\$(c)\nE", "a; b"),
        ("cat <<-E\n\t$(a 1)\n\tx\n\t$(b 2)\n\tE", "a <1>; b <2>"),
        ("bash -euo pipefail -c 'x $1' name a; eval 'y;' z", "x <a>; y; z"),
        ("bash -c \"x '$v'\"", "x <…>"),
        ("bash <<'E'\na\nE\necho b | sh; sh <<< c; cat <<E | bash -s\nd\nE", "a; b; c; d"),
        ("source <(echo a); echo b > s.sh; sh s.sh; ./s.sh", "a; > ./s.sh; b; b"),
        ("trap 'a' EXIT", "a"),
        ("v[$(a)]=1; for ((i=$(b);;)); do c; done; case v in $(d)) ;; esac", "a; b; c; d"),
        ("alias x='x -v'\nx a", "x <-v> <a>"),
        ("sudo -u me env -i A=1 timeout -s KILL 5 nice -n 1 nohup command x -v", "x <-v>"),
        ("echo a b | gxargs -J % gmv % d; grep; git", "mv <a> <b> <d>; grep; git"),
        ("env -S 'x a' b; env -C sub y; command -v z", "x <a> <b>; y in ./sub"),
        ("echo a b | xargs -n1 x; t | xargs y; echo c | xargs -I% z %.rs", "x <a> <b>; t; y <…>; z <c.rs>"),
    ]);
}

#[test]
fn data_is_not_taken_for_commands() {
    assert_reads(&[
        ("echo 'a; $(b)' # c", ""),
        ("cat <<'E'\n$(a)\nb\nE", ""),
        ("x \"$(cat <<'E'\nit's (odd \"\nE\n)\"", "x <it's (odd \">"),
        ("x <<E 2>&1 | y\nz\nE", "x; y"),
        ("bash -n -c a", ""),
        ("bash script.sh; . script.sh; echo '#!/bin/python' > p; ./p", "bash <script.sh>; . <script.sh>; > ./p; p"),
    ]);
}

#[test]
fn what_cannot_be_read_is_said() {
    assert_reads(&[("echo $(if)", "unread"), ("echo 'a", "unread"), ("t | sh", "t; unread"), ("$v a", "unread; a")]);
}

#[test]
fn directories_follow_cd() {
    assert_reads(&[
        ("cd sub && a; cd ..; b; (cd sub); c; cd sub | d", "a in ./sub; b; c; d"),
        ("pushd sub; a; popd; b; cd sub; cd -; c", "a in ./sub; b; c"),
        ("cd gone; a; cd gone && b; c", "a; b in ./gone; c"),
        ("cd gone || exit; a", "a in ./gone"),
        ("mkdir new; cd new; a", "a in ./new"),
        ("cd $v; a; cd /; b", "a in …; b in /"),
        ("cd $(mktemp -d); a", "a in /scratch/tmp.made-by-step-0"),
    ]);
}

#[test]
fn redirections_are_steps() {
    assert_reads(&[
        ("x >a 2>>b &>c >|d >&e 2>&1 <f", "> ./a; >> ./b; > ./c; > ./d; > ./e; x"),
        ("{ x; } >$v", "> …; x"),
    ]);
}

#[test]
fn find_is_worked_out() {
    assert_reads(&[
        ("find . -name 'c.*' -delete", "rm <--found> <--> <./sub/c.rs>"),
        ("find . -path ./sub -prune -o -type f ! -name '[ab].rs' -name '.*' -exec x {} +", "x <./.hidden>"),
        ("find sub -delete -name z", "rm <--found> <--> <sub> <sub/c.rs>"),
        (r"find sub -type f ! \( -name 'c.*' -size 9 \) -exec x {} +", "x <sub/c.rs>"),
        ("find sub -mindepth 1 -mtime +3 -print0 | xargs -0 x", "x <sub/c.rs>"),
        (r#"find . -maxdepth 1 \( -name c.rs -o -name a.rs \) | while IFS= read -r f; do x "$f"; done"#, "x <./a.rs>"),
        (r#"find sub -type f -exec sh -c 'x "$1" "$1.bak"' _ {} \;"#, "x <sub/c.rs> <sub/….bak>"),
    ]);
}

#[test]
fn limits_hold_just_below_and_above() {
    for (open, close) in [("$(x ", ")"), ("( ", " )"), ("{ ", "; }"), ("eval ", ""), ("env ", "")] {
        let nest = |depth: usize| instructions(&format!("{}y{}", open.repeat(depth), close.repeat(depth)));
        assert!(nest(32).is_ok(), "{open}");
        for depth in [33, 3000] {
            assert!(nest(depth).unwrap_err().to_string().contains("32 levels"), "{open} {depth}");
        }
    }
    assert_eq!(instructions(&format!("x #{}", "a".repeat(SIZE_LIMIT - 3))).unwrap(), "x");
    assert!(instructions(&"a".repeat(SIZE_LIMIT + 1)).unwrap_err().to_string().contains("1 MiB"));
    assert!(instructions(&format!("v=ab;{}", "v=$v$v;".repeat(64))).unwrap_err().to_string().contains("expands"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_line_panics(tokens in prop::collection::vec(prop::sample::select(&[
        " ", " ", "\n", ";", "&&", "|", "(", ")", "{", "}", "$(", "`", "'", "\"", "\\", "$", "${", "$'", "$((", "<(", "<<E", "<<-E",
        "\t", "E", ">", "<<<", "a", "한", "=", ",", "..", "*", "[", "]", "[[ ", " ]]", "~", "#", ":-", "@", "eval ", "sh -c ",
        "find ", "-exec ", "xargs ", "-I", "env ", "cd ", "printf ", "%s", "for a in ", "do ", "done", "if ", "then ", "fi", "f()",
    ][..]), 0..24)) {
        let start = Start { directory: "/nowhere".into(), home: None, temporary: "/nowhere".into() };
        prop_assert!(read(&tokens.concat(), &start).is_ok());
    }
}
