//! The private checkout, and the commands that run in it.

mod commits;
mod projects;
mod trying;
mod upkeep;

use crate::player::Player;
use crate::sandbox::Sandbox;

/// A program of two files, with a contract that runs it.
fn app() -> Sandbox {
    let repo = Sandbox::new();
    repo.write("lib.sh", "one() { echo 1; }\n");
    repo.write("app.sh", "set -e\n. ./lib.sh\none\n");
    repo.write("../task.toml", "must_change = ['app.sh']\n[[command]]\nrun = 'bash app.sh'\n");
    repo.write(".gitignore", "target/\ndist/\ndata/\n.env\nnode_modules\n");
    repo.sh("git add . && git commit -qm app");
    repo
}

fn two(repo: &Sandbox) -> [Player<'_>; 2] {
    ["ant", "bee"].map(|name| repo.agent(name))
}

/// Bee's change is sound, and ant has left the library unparsable.
fn half_done(repo: &Sandbox) -> [Player<'_>; 2] {
    let [ant, bee] = two(repo);
    bee.edit("app.sh", "one\n", "one\none\n");
    ant.edit("lib.sh", "; }", ";");
    [ant, bee]
}

/// Bee's change calls a function that only ant's uncommitted lines define.
fn leaning(repo: &Sandbox) -> [Player<'_>; 2] {
    let [ant, bee] = two(repo);
    ant.edit("lib.sh", "one()", "two() { echo 2; }\none()");
    bee.edit("app.sh", "one\n", "one\ntwo\n");
    [ant, bee]
}

impl Sandbox {
    /// Every byte of the working tree, ignored files included.
    pub fn working_tree(&self) -> String {
        self.sh("find . -name .git -prune -o -type f -exec cksum {} + -o -type l -print | sort")
    }

    /// The lines that `git show`, or another such command, says were added.
    pub fn lines_added(&self, command: &str) -> String {
        self.sh(&format!("git {command} --format= | sed -n '/^+++/d; s/^+//p'"))
    }
}
