//! Who may read and write guard's state.

use crate::sandbox::Sandbox;

const SHARE: &str = "git config core.sharedRepository group && chmod -R g+rwX .git";

/// The files that hold the secret, among those that a class of users, `g` or `o`, can reach and read.
fn exposed(repo: &Sandbox, class: char) -> String {
    let reachable = format!("find .git/guard -type d ! -perm -{class}=x -prune -o -type f -perm -{class}=r -print");
    repo.sh(&format!("{reachable} | sort | xargs grep -l hunter2 || true"))
}

fn quote_secrets(repo: &Sandbox) {
    repo.sh("umask 022; echo person >> src/a.rs; guard run -- sh -c 'echo hunter2' > /dev/null 2>&1");
    repo.sh("umask 022; echo x >> src/b.rs; git add src/b.rs ':!hunter2'");
    repo.agent("bot").denied("loses-work", "git checkout -- src ':!hunter2'");
    repo.sh("grep -q hunter2 .git/guard/log.json && grep -q hunter2 .git/guard/journal.json");
}

#[test]
fn what_quotes_a_command_is_for_its_owner() {
    let repo = Sandbox::guarded("");
    quote_secrets(&repo);
    assert_eq!([exposed(&repo, 'g'), exposed(&repo, 'o')], ["", ""]);
}

#[test]
fn in_a_shared_repository_it_is_for_the_group_too() {
    let repo = Sandbox::new();
    repo.sh(&format!("{SHARE} && git config core.sharedRepository all && guard init"));
    quote_secrets(&repo);
    assert_eq!([exposed(&repo, 'g'), exposed(&repo, 'o')], [".git/guard/journal.json\n.git/guard/log.json", ""]);
}

#[test]
fn a_log_that_an_earlier_release_left_open_is_closed() {
    let repo = Sandbox::guarded("");
    quote_secrets(&repo);
    repo.sh("cd .git/guard && cp log.json log.damaged && chmod 644 log.json log.damaged");
    repo.agent("bot").allowed("ls");
    assert_eq!(exposed(&repo, 'o'), "");
}

#[test]
fn the_group_can_write_a_shared_repositorys_state_whatever_the_umask() {
    let repo = Sandbox::new();
    repo.sh(&format!("{SHARE} && mkdir -m 755 .git/guard && umask 077 && guard init && guard claim --agent ant docs"));
    repo.lands(
        "umask 077; echo x | tee -a src/[ab].rs; git add src/a.rs; guard expect src; guard commit -m b src/b.rs",
    );
    assert_eq!(repo.sh("find .git/guard ! -perm -g=rw -o -type d ! -perm -g=x -o -perm -o=w"), "");
    repo.agent("ant").change("docs/guide.md", 1);
    assert_eq!(repo.sh("find .git/guard/history -prune ! -perm -g=x"), ".git/guard/history");
}
