//! What can be seen of where a tool call goes, and of what it destroys there.

use std::collections::BTreeSet;
use std::path::PathBuf;

use bstr::ByteSlice;

use crate::git::argv::GitCommand;
use crate::platform::paths::real;
use crate::shell::{self, Command, Directory, Instruction, Location, Options, Start};
use crate::tool_call::touch::{Effect, Touch};
use crate::tool_call::{Request, programs};

/// Programs that write no file, except where [`programs::touches`] says so.
const READERS: &str = ": [ [[ ag basename cat cd cksum cmp column comm cut date df diff dirname du echo egrep exit export \
    false fgrep file grep head hexdump hostname id jq ls md5sum nl nproc od popd printenv printf ps pushd pwd read \
    readlink realpath rev rg seq set sha1sum sha256sum shasum sleep sort stat strings tac tail test tr true type uname \
    wc which whoami";

/// Programs whose first operand is a script. A version may follow the name.
const INTERPRETERS: [&str; 10] = ["bash", "bun", "dash", "node", "perl", "php", "python", "ruby", "sh", "zsh"];

#[derive(Default)]
pub struct Reach {
    /// Whether anything in it is not known only to read.
    pub may_write: bool,
    /// Where it runs or writes.
    pub places: BTreeSet<PathBuf>,
    /// The files and directories that it destroys.
    pub endangered: BTreeSet<PathBuf>,
    /// The scripts that it runs and the patches that it applies.
    pub scripts: BTreeSet<PathBuf>,
    pub applies_stash: bool,
}

impl Reach {
    pub fn of(request: &Request, start: &Start) -> Self {
        let mut reach = Self::default();
        match request {
            Request::Files(touches) => {
                reach.may_write = true;
                reach.places.extend(touches.iter().map(Touch::real_path));
            }
            Request::Opaque(_) | Request::Program(_) | Request::RemoveWorktree => reach.may_write = true,
            Request::Shell(line) => match shell::read(line, start) {
                Ok(steps) => steps.into_iter().for_each(|step| reach.add(step)),
                Err(_) => reach.may_write = true,
            },
        }
        reach
    }

    /// Adds what takes the repository to tell, such as what an alias runs or which worktree a name means.
    pub fn add_destroyed(&mut self, destroyed: &[Location]) {
        for target in destroyed {
            self.add_touch(&Touch { target: target.clone(), effect: Effect::DeleteTree });
        }
    }

    fn add(&mut self, step: Instruction) {
        match step {
            Instruction::Run(command) => {
                if command.program == "git" {
                    self.add_git(&command);
                }
                let touches = programs::touches(&command);
                if !touches.as_ref().is_ok_and(Vec::is_empty) || !reads_only(&command) {
                    self.enter(&command.directory);
                    self.add_script(script_of(&command));
                }
                touches.iter().flatten().for_each(|touch| self.add_touch(touch));
            }
            Instruction::Redirect(redirection) => {
                let effect = if redirection.appends { Effect::Edit(None) } else { Effect::Overwrite(None) };
                if !matches!(&redirection.target, Location::Exactly(path) if path.starts_with("/dev")) {
                    self.add_touch(&Touch { target: redirection.target, effect });
                }
            }
            Instruction::Unread(_, directory) => self.enter(&directory),
            Instruction::Assign(..) => {}
        }
    }

    fn enter(&mut self, directory: &Directory) {
        self.may_write = true;
        self.places.insert(real(&directory.path));
    }

    fn add_script(&mut self, script: Option<Location>) {
        if let Some(Location::Exactly(path)) = script {
            self.scripts.insert(real(&path));
        }
    }

    fn add_touch(&mut self, touch: &Touch) {
        let (path, destroys) = (touch.real_path(), touch.effect.destroys());
        self.may_write = true;
        self.endangered.extend((destroys && matches!(touch.target, Location::Exactly(_))).then(|| path.clone()));
        self.places.insert(path);
    }

    fn add_git(&mut self, launch: &Command) {
        let Some(git) = GitCommand::parse(&launch.arguments()) else { return };
        let directory = git.directories.iter().fold(launch.directory.clone(), |here, next| here.enter(next));
        for file in git.printed_to() {
            self.add_touch(&Touch { target: directory.locate(&file), effect: Effect::Overwrite(None) });
        }
        if git.reads_only() {
            return;
        }
        self.enter(&directory);
        let options = git.options();
        let verb = options.operands.first().map(Vec::as_slice);
        if git.name == "apply" {
            self.add_script(verb.map(|patch| directory.locate(patch)).or_else(|| launch.input_file()));
        }
        self.applies_stash |= git.name == "stash" && matches!(verb, Some(b"pop" | b"apply" | b"branch"));
    }
}

fn script_of(command: &Command) -> Option<Location> {
    let operand = |word: Vec<u8>| command.directory.locate(&word);
    match command.program.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.') {
        "patch" => command.input_file().or_else(|| command.arguments().pop().map(operand)),
        name if INTERPRETERS.contains(&name) => {
            command.arguments().into_iter().find(|word| !word.starts_with(b"-")).map(operand)
        }
        _ => command.location.clone(),
    }
}

fn reads_only(command: &Command) -> bool {
    let any = |test: fn(&[u8]) -> bool| command.arguments().iter().any(|word| !shell::is_known(word) || test(word));
    match command.program.as_str() {
        _ if command.location.is_some() => false,
        // It is read by `add_git`.
        "git" => true,
        // Their scripts can write and run things, so only the plainest count.
        "sed" | "awk" if Options::parse(&command.arguments(), "e f v F").has("f file") => false,
        "sed" => !any(|word| word.contains_str("w ") || word.ends_with(b"e") && word.starts_with(b"s")),
        "awk" => !any(|word| word.find_byteset(">|").is_some() || word.contains_str("system")),
        "find" => !any(|word| {
            ["-exec", "-ok", "-delete", "-fpr", "-fls"].iter().any(|action| word.starts_with(action.as_bytes()))
        }),
        "tree" => !any(|word| word == b"-o"),
        "uniq" => !any(|word| !word.starts_with(b"-")),
        program => READERS.split(' ').any(|reader| reader == program),
    }
}
