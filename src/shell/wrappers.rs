//! Programs that run other commands: shells, `eval`, `env`, `xargs`, `find` and their like.

use std::rc::Rc;

use anyhow::Result;
use bstr::ByteSlice;

use super::Options;
use super::find::{Action, Search};
use super::location::is_known;
use super::scope::Scope;
use super::walk::{Input, Walker};
use super::word::Word;

const SHELLS: [&str; 7] = ["bash", "sh", "zsh", "dash", "ksh", "ash", "mksh"];

/// These run a command, or else a project's script of that name, and may write a lock file first.
pub const RUNNERS: [&str; 6] = ["uv", "poetry", "pipenv", "bundle", "pnpm", "npx"];

/// For a program that only runs another: its options that take a value, and how many operands come before the command.
fn plain_wrapper(program: &str) -> Option<(&'static str, usize)> {
    Some(match program {
        "builtin" | "busybox" | "chronic" | "command" | "nocorrect" | "noglob" | "nohup" | "setsid" | "unbuffer" => {
            ("", 0)
        }
        "caffeinate" => ("t w", 0),
        "doas" => ("u C", 0),
        "exec" => ("a", 0),
        "flock" => ("w E timeout conflict-exit-code", 1),
        "ionice" => ("c n class classdata", 0),
        "nice" => ("n adjustment", 0),
        "npx" => ("p package", 0),
        "stdbuf" => ("i o e input output error", 0),
        "time" => ("f o format output", 0),
        "timeout" => ("k s kill-after signal", 1),
        _ => return None,
    })
}

pub fn is_shell_script(script: &[u8]) -> bool {
    let interpreter = script.lines().next().and_then(|line| line.strip_prefix(b"#!"));
    interpreter.is_none_or(|line| line.to_str_lossy().split(['/', ' ']).any(|name| SHELLS.contains(&name)))
}

impl Walker<'_> {
    /// `None` if the program is no wrapper, or runs a script that is on disk, and so is a command like any other.
    pub fn wrapper(&mut self, program: &str, words: &[Word], texts: &[Vec<u8>], input: Input) -> Result<Option<Word>> {
        let operands = |options: &Options| &words[words.len() - options.operands.len()..];
        let after_dashes = &texts[usize::from(words.first().is_some_and(|word| word.is("--")))..];
        let output = match program {
            "eval" => self.nested(|walker| walker.script(&bstr::join(" ", after_dashes), input)),
            "trap" | "watch" => {
                let operands = Options::parse_leading(texts, "n interval").operands;
                let script = bstr::join(" ", operands.iter().take(if program == "trap" { 1 } else { usize::MAX }));
                self.subshell(|walker| walker.branch(|walker| walker.nested(|walker| walker.script(&script, None))))
            }
            "source" | "." => match after_dashes.first().and_then(|path| self.script_at(path, input)) {
                Some(script) => self.nested(|walker| walker.script(&script, None)),
                None => return Ok(None),
            },
            "env" | "sudo" => self.nested(|walker| walker.subshell(|walker| walker.env(program, words, texts, input))),
            "xargs" => self.nested(|walker| walker.xargs(words, texts, input)),
            "find" => self.nested(|walker| walker.find(words)),
            "uv" | "poetry" | "pipenv" | "bundle" | "pnpm"
                if words.first().is_some_and(|verb| verb.is("run") && program != "pnpm" || verb.is("exec")) =>
            {
                self.nested(|walker| walker.run(operands(&Options::parse_leading(&texts[1..], "with project")), input))
            }
            _ if SHELLS.contains(&program) => return self.shell(words, texts, input),
            _ => {
                let Some((valued, skipped)) = plain_wrapper(program) else {
                    return Ok(None);
                };
                let options = Options::parse_leading(texts, valued);
                match operands(&options).get(skipped..).unwrap_or_default() {
                    [name, ..] if program == "command" && options.has("v V") => Ok(name.clone()),
                    [flag, script] if flag.is("-c") => self.new_shell(&script.text(), &[], input),
                    command => self.nested(|walker| walker.run(command, input)),
                }
            }
        };
        output.map(Some)
    }

    /// A program that only running would name. It may be nothing at all, as `$SUDO` often is, or git.
    pub fn run_unknown(&mut self, arguments: &[Word], input: Input) -> Result<Word> {
        self.unread(b"");
        let is_git = ["checkout", "restore", "switch", "reset", "clean", "stash"]
            .iter()
            .any(|name| arguments.first().is_some_and(|word| word.is(name)));
        let guess: Vec<_> = is_git.then(|| Word::new("git")).into_iter().chain(arguments.iter().cloned()).collect();
        if guess.first().is_some_and(|program| is_known(&program.text())) {
            self.subshell(|walker| walker.branch(|walker| walker.nested(|walker| walker.run(&guess, input))))?;
        }
        Ok(Word::unknown())
    }

    /// The text of a script, if the line supplies it. Scripts on disk are programs like any other.
    fn script_at(&self, path: &[u8], input: Input) -> Option<Vec<u8>> {
        let is_input = path == b"-" || path == b"/dev/stdin";
        (if is_input { input.cloned() } else { self.content_of(path) }).as_ref().map(Word::text)
    }

    fn shell(&mut self, words: &[Word], texts: &[Vec<u8>], input: Input) -> Result<Option<Word>> {
        let as_option =
            |text: &Vec<u8>| text.strip_prefix(b"+").map_or_else(|| text.clone(), |rest| [b"-", rest].concat());
        let options = Options::parse_leading(&texts.iter().map(as_option).collect::<Vec<_>>(), "o O rcfile init-file");
        let operands = &words[words.len() - options.operands.len()..];
        let (script, arguments, input) = match operands {
            _ if options.has("n") => return Ok(Some(Word::unknown())),
            [script, rest @ ..] if options.has("c") => (Some(script.text()), rest.get(1..).unwrap_or_default(), input),
            [path, rest @ ..] if !options.has("s") => (self.script_at(&path.text(), input), rest, None),
            _ => (input.map(Word::text), operands, None),
        };
        script.map(|script| self.new_shell(&script, arguments, input)).transpose()
    }

    pub fn new_shell(&mut self, script: &[u8], arguments: &[Word], input: Input) -> Result<Word> {
        let mut scope = Scope::new(self.start);
        scope.assume_empty(self.scope.emptied.is_some());
        scope.import(&self.scope.exported);
        scope.directory = self.scope.directory.clone();
        scope.functions = Rc::clone(&self.scope.functions);
        scope.positional = Some(arguments.into());
        self.subshell(|walker| {
            walker.scope = scope;
            walker.nested(|walker| walker.script(script, input))
        })
    }

    fn env(&mut self, program: &str, words: &[Word], texts: &[Vec<u8>], input: Input) -> Result<Word> {
        let (valued, moves) = match program {
            "env" => ("a u C S P argv0 unset chdir split-string", "C chdir"),
            _ => (
                "u g h p r t C D R T U user group host prompt chdir chroot role type other-user close-from command-timeout",
                "D chdir",
            ),
        };
        let options = Options::parse_leading(texts, valued);
        if let Some(directory) = options.value(moves) {
            self.scope.directory = self.scope.directory.enter(directory);
        }
        if let Some(start) = options.value("S split-string") {
            let rest = options.operands.iter().map(|word| crate::model::text::shell_word(word).into_bytes());
            return self.script(&bstr::join(" ", [b"env".to_vec(), start.to_vec()].into_iter().chain(rest)), input);
        }
        let mut command = &words[words.len() - options.operands.len()..];
        while let [first, rest @ ..] = command
            && (first.is("-") || self.export_word(first)?)
        {
            command = rest;
        }
        self.run(command, input)
    }

    fn xargs(&mut self, words: &[Word], texts: &[Vec<u8>], input: Input) -> Result<Word> {
        let valued = "a d E I J L n P R s S e? i? l? arg-file delimiter max-args max-procs max-chars process-slot-var";
        let options = Options::parse_leading(texts, valued);
        let command = &words[words.len() - options.operands.len()..];
        let placeholder = options.value("I i replace").or(options.has("i replace").then_some(b"{}"));
        let items = match input.filter(|_| !options.has("a d arg-file delimiter")) {
            Some(Word::Text(text)) if options.has("0 null") => text.split_str("\0").map(Word::new).collect(),
            Some(Word::Text(text)) if placeholder.is_some() => {
                text.lines().map(|line| Word::new(line.trim())).collect()
            }
            Some(Word::Text(text)) => shlex::bytes::split(text)
                .map_or_else(|| vec![Word::unknown()], |items| items.iter().map(Word::new).collect()),
            Some(found) => vec![found.clone()],
            None => vec![Word::unknown()],
        };
        let items: Vec<_> = items.into_iter().filter(|item| !item.is("")).collect();
        match placeholder {
            Some(placeholder) => items.iter().try_for_each(|item| self.run_with(command, placeholder, item))?,
            None if command.is_empty() => {}
            None => {
                // BSD's `-J` says where the items go, which is otherwise the end.
                let mark = command.iter().position(|word| Some(&word.text()[..]) == options.value("J"));
                let (before, after) = mark.map_or((command, &[][..]), |at| (&command[..at], &command[at + 1..]));
                self.subshell(|walker| walker.run(&[before, &items, after].concat(), None))?;
            }
        }
        Ok(Word::unknown())
    }

    fn find(&mut self, words: &[Word]) -> Result<Word> {
        let mut output = Word::new("");
        let directory = &self.scope.directory;
        let expanded = |word: &Word| if let Word::Glob(_) = word { word.expand(directory) } else { vec![word.text()] };
        for (action, search) in Search::parse(&words.iter().flat_map(expanded).collect::<Vec<_>>(), directory) {
            let found = Word::Found(Rc::new(search));
            match action {
                Action::Print => output = if output.is("") { found } else { Word::unknown() },
                Action::Report => output = Word::unknown(),
                Action::Write(file) => drop(self.run(&[Word::new("tee"), Word::new("--"), Word::new(file)], None)?),
                // Not a real option of rm: it takes no directory's contents, yet sweeps a tree as `-r` does.
                Action::Delete => {
                    self.run(&[Word::new("rm"), Word::new("--found"), Word::new("--"), found], None)?;
                }
                Action::Run(command) => {
                    self.run_with(&command.iter().map(Word::new).collect::<Vec<_>>(), b"{}", &found)?;
                    output = Word::unknown();
                }
            }
        }
        Ok(output)
    }

    /// Runs a command with `item` in place of each `placeholder`.
    fn run_with(&mut self, command: &[Word], placeholder: &[u8], item: &Word) -> Result<()> {
        let mut filled = Vec::new();
        for word in command {
            let text = word.text();
            let places =
                if placeholder.is_empty() || !is_known(placeholder) { 0 } else { text.find_iter(placeholder).count() };
            self.spend(word.size() + places * item.size())?;
            filled.push(match places {
                0 => word.clone(),
                _ if text == placeholder => item.clone(),
                _ => Word::Text(text.replace(placeholder, item.text())),
            });
        }
        self.subshell(|walker| walker.run(&filled, None)).map(drop)
    }
}
