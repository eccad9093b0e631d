//! Follows the syntax tree: lists, pipelines, branches and loops.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use shuck_ast::{self as ast, BinaryOp, CompoundCommand, Stmt, StmtSeq, StmtTerminator};
use shuck_parser::parser::Parser;

use super::instruction::{Command, Instruction};
use super::scope::{Function, Scope, Start};
use super::word::Word;

const DEPTH_LIMIT: usize = 32;
/// Bounds the bytes that variables, loops and functions can make of a line.
const WORK_LIMIT: usize = 96 << 20;
/// Once this many instructions are read, a loop is followed once, for an unknown item.
const UNROLLED_INSTRUCTIONS: usize = 2000;
/// Larger output is unknown.
const OUTPUT_LIMIT: usize = 1 << 20;

const TESTS: [&str; 7] = ["[", "test", "false", "grep", "cmp", "diff", "which"];

/// What a command reads, if it is fed anything.
pub type Input<'a> = Option<&'a Word>;

pub struct Walker<'a> {
    pub start: &'a Start,
    pub scope: Scope,
    pub instructions: Vec<Instruction>,
    pub depth: usize,
    pub certain: bool,
    /// The text of the script being followed.
    pub source: Rc<str>,
    /// The files that the line writes, for when it goes on to run them.
    pub written: HashMap<PathBuf, Vec<u8>>,
    /// The last names of paths that the line may have created.
    pub mentioned: HashSet<OsString>,
    pub running_functions: Vec<String>,
    /// The command that must succeed for what follows to run.
    pub awaited: Option<Rc<Command>>,
    /// Where the scope takes variables for empty: those that it has, and one that it may not.
    pub taken_for_empty: BTreeSet<String>,
    pub spared: Option<&'a str>,
    work: usize,
}

impl<'a> Walker<'a> {
    pub fn new(start: &'a Start, scope: Scope) -> Self {
        Self {
            start,
            scope,
            instructions: Vec::new(),
            depth: 0,
            certain: true,
            source: "".into(),
            written: HashMap::new(),
            mentioned: HashSet::new(),
            running_functions: Vec::new(),
            awaited: None,
            taken_for_empty: BTreeSet::new(),
            spared: None,
            work: 0,
        }
    }

    /// Like every method here that follows code, returns what that code prints.
    pub fn script(&mut self, text: &[u8], input: Input) -> Result<Word> {
        // A syntax tree is far larger than its text, and `eval` holds one for each level.
        self.spend(16 * text.len())?;
        within_depth(!is_plainly_too_deep(text))?;
        let source: Rc<str> = text.to_str_lossy().replace('\0', "").into();
        let parsed = Parser::new(&source).parse();
        if parsed.is_err() {
            within_depth(!parsed.strict_error().to_string().contains("too deep"))?;
            self.unread(source.as_bytes());
        }
        // A shell runs the lines before a syntax error.
        self.in_source(source, |walker| walker.sequence(&parsed.file.body, input))
    }

    pub fn unread(&mut self, text: &[u8]) {
        self.instructions.push(Instruction::Unread(text.to_str_lossy().into_owned(), self.scope.directory.clone()));
    }

    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        self.work += bytes;
        ensure!(self.work <= WORK_LIMIT, "the command expands to more than guard can follow; split it up");
        Ok(())
    }

    pub fn in_source<T>(&mut self, source: Rc<str>, follow: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.source, source);
        let result = follow(self);
        self.source = outer;
        result
    }

    pub fn nested<T>(&mut self, follow: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        within_depth(self.depth <= DEPTH_LIMIT)?;
        let result = follow(self);
        self.depth -= 1;
        result
    }

    pub fn subshell<T>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let result = follow(self);
        self.scope = outer;
        result
    }

    /// Follows code that may or may not run.
    pub fn branch(&mut self, follow: impl FnOnce(&mut Self) -> Result<Word>) -> Result<Word> {
        let (before, certain) = (self.scope.clone(), std::mem::replace(&mut self.certain, false));
        let output = follow(self)?;
        self.scope.doubt(&before);
        self.certain = certain;
        Ok(if output.is("") { output } else { Word::unknown() })
    }

    fn sequence(&mut self, statements: &StmtSeq, input: Input) -> Result<Word> {
        let mut output = Word::new("");
        for statement in statements.iter() {
            let printed = if matches!(statement.terminator, Some(StmtTerminator::Background(_))) {
                self.subshell(|walker| walker.branch(|walker| walker.statement(statement, input)))?
            } else {
                self.statement(statement, input)?
            };
            output = joined(output, &printed);
            if let Some(directory) = self.scope.fallback.take().filter(|_| !self.scope.exits_on_error) {
                self.scope.directory = directory;
            }
        }
        Ok(output)
    }

    pub fn command(&mut self, command: &ast::Command, input: Input) -> Result<Word> {
        match command {
            ast::Command::Simple(simple) => return self.simple(simple, input),
            ast::Command::Binary(binary) => return self.chain(binary, input),
            ast::Command::Compound(compound) => return self.nested(|walker| walker.compound(compound, input)),
            ast::Command::Decl(declaration) => self.declare(declaration)?,
            ast::Command::Function(function) => {
                let defined = Rc::new(Function { body: (*function.body).clone(), source: Rc::clone(&self.source) });
                let names = function.static_names().map(|name| (name.to_string(), Rc::clone(&defined)));
                Rc::make_mut(&mut self.scope.functions).extend(names);
            }
            ast::Command::Builtin(ast::BuiltinCommand::Exit(exit)) => drop(self.words(&exit.code)?),
            ast::Command::Builtin(ast::BuiltinCommand::Return(exit)) => drop(self.words(&exit.code)?),
            ast::Command::Builtin(_) | ast::Command::AnonymousFunction(_) => {}
        }
        Ok(Word::new(""))
    }

    /// A list or a pipeline. Either leans left, so a loop follows it where recursion could exhaust the stack.
    fn chain(&mut self, last: &ast::BinaryCommand, input: Input) -> Result<Word> {
        let is_pipe = |link: &ast::BinaryCommand| matches!(link.op, BinaryOp::Pipe | BinaryOp::PipeAll);
        let links: Vec<_> = std::iter::successors(Some(last), |link| match &link.left.command {
            ast::Command::Binary(inner) if is_pipe(inner) == is_pipe(last) && link.left.redirects.is_empty() => {
                Some(inner)
            }
            _ => None,
        })
        .collect();
        let first = &links[links.len() - 1].left;
        let mut output = if is_pipe(last) {
            self.subshell(|walker| walker.statement(first, input))?
        } else {
            self.statement(first, input)?
        };
        // What follows a test may well not run, where what follows any other command is expected to.
        let (mut previous, mut tested, certain) = (first, None, self.certain);
        let (awaited, mut follows_or) = (self.awaited.clone(), false);
        for link in links.iter().rev() {
            match link.op {
                BinaryOp::And if !follows_or => self.await_success_of(previous)?,
                BinaryOp::Or => self.awaited.clone_from(&awaited),
                _ => {}
            }
            follows_or = link.op == BinaryOp::Or;
            if link.op == BinaryOp::And && self.is_test(previous) {
                tested.get_or_insert_with(|| self.scope.clone());
                self.certain = false;
            }
            previous = &link.right;
            output = match link.op {
                BinaryOp::And => joined(output, &self.statement(&link.right, input)?),
                BinaryOp::Or => joined(output, &self.otherwise(&link.right, input)?),
                _ => self.subshell(|walker| walker.statement(&link.right, Some(&output)))?,
            };
        }
        (self.certain, self.awaited) = (certain, awaited);
        if let Some(before) = tested {
            self.scope.doubt(&before);
        }
        Ok(output)
    }

    /// For a statement that has just been followed. Only a plain command's own exit code is relied on.
    fn await_success_of(&mut self, statement: &Stmt) -> Result<()> {
        if let (ast::Command::Simple(simple), Some(Instruction::Run(last))) =
            (&statement.command, self.instructions.last())
            && !statement.negated
            && last.depth == self.depth
            && simple.name.span.slice(&self.source).trim_end_matches(['\'', '"']).ends_with(&last.program)
        {
            let size = last.words.iter().chain(&last.input).map(Word::size).sum();
            self.awaited = Some(Rc::new(last.clone()));
            self.spend(size)?;
        }
        Ok(())
    }

    /// A line that tests a variable has thought of its being empty.
    pub fn attend_to_variables_in(&mut self, test: ast::Span) {
        for rest in test.slice(&self.source).split('$').skip(1) {
            let mut names =
                rest.trim_start_matches('{').split(|letter: char| !letter.is_alphanumeric() && letter != '_');
            self.scope.attend_to(names.next().unwrap_or_default());
        }
    }

    fn is_test(&self, statement: &Stmt) -> bool {
        match &statement.command {
            ast::Command::Simple(simple) => statement.negated || TESTS.contains(&simple.name.span.slice(&self.source)),
            command => matches!(
                command,
                ast::Command::Compound(CompoundCommand::Conditional(_) | CompoundCommand::Arithmetic(_))
            ),
        }
    }

    /// The right side of `||`, which runs where a doubtful `cd` failed.
    fn otherwise(&mut self, statement: &Stmt, input: Input) -> Result<Word> {
        let Some(fallback) = self.scope.fallback.take() else {
            return self.branch(|walker| walker.statement(statement, input));
        };
        let entered = std::mem::replace(&mut self.scope.directory, fallback);
        let output = self.branch(|walker| walker.statement(statement, input))?;
        if leaves(statement) {
            self.scope.directory = entered;
        }
        Ok(output)
    }

    fn compound(&mut self, compound: &CompoundCommand, input: Input) -> Result<Word> {
        let mut branches = Vec::new();
        match compound {
            CompoundCommand::Subshell(body) => return self.subshell(|walker| walker.sequence(body, input)),
            CompoundCommand::BraceGroup(body) => return self.sequence(body, input),
            CompoundCommand::For(each) => return self.for_each(each, input),
            CompoundCommand::While(repeat) => return self.repeat(Some(&repeat.condition), &repeat.body, input),
            CompoundCommand::Until(repeat) => return self.repeat(Some(&repeat.condition), &repeat.body, input),
            CompoundCommand::ArithmeticFor(repeat) => {
                for span in [repeat.init_span, repeat.condition_span, repeat.step_span].into_iter().flatten() {
                    self.substitutions_at(span)?;
                }
                return self.repeat(None, &repeat.body, input);
            }
            CompoundCommand::Select(select) => return self.repeat(None, &select.body, input),
            CompoundCommand::If(choice) => {
                self.sequence(&choice.condition, input)?;
                branches.push(&choice.then_branch);
                branches.extend(choice.elif_branches.iter().flat_map(|(condition, body)| [condition, body]));
                branches.extend(&choice.else_branch);
            }
            CompoundCommand::Case(choice) => {
                self.value(&choice.word)?;
                choice
                    .cases
                    .iter()
                    .flat_map(|case| &case.patterns)
                    .try_for_each(|pattern| self.substitutions_at(pattern.span))?;
                branches.extend(choice.cases.iter().map(|case| &case.body));
            }
            CompoundCommand::Time(timed) => {
                return timed.command.as_ref().map_or(Ok(Word::new("")), |command| self.statement(command, input));
            }
            CompoundCommand::Coproc(process) => return self.subshell(|walker| walker.statement(&process.body, None)),
            CompoundCommand::Conditional(test) => {
                self.attend_to_variables_in(test.span);
                self.substitutions_at(test.span)?;
            }
            CompoundCommand::Arithmetic(sum) => self.substitutions_at(sum.span)?,
            // Only zsh has these, and the line was parsed as bash.
            CompoundCommand::Repeat(_) | CompoundCommand::Foreach(_) | CompoundCommand::Always(_) => {}
        }
        branches.into_iter().try_fold(Word::new(""), |output, body| {
            Ok(joined(output, &self.branch(|walker| walker.sequence(body, input))?))
        })
    }

    fn repeat(&mut self, condition: Option<&StmtSeq>, body: &StmtSeq, input: Input) -> Result<Word> {
        let round = |walker: &mut Self| {
            condition.map(|condition| walker.sequence(condition, input)).transpose()?;
            walker.sequence(body, input)
        };
        let before = self.scope.clone();
        let output = self.branch(round)?;
        // Later rounds start from whatever the first one changed.
        if self.scope.knows_less_than(&before) { self.branch(round) } else { Ok(output) }
    }

    fn for_each(&mut self, each: &ast::ForCommand, input: Input) -> Result<Word> {
        let words = match &each.words {
            Some(words) => self.words(words)?,
            None => self.scope.positional.as_deref().map_or_else(|| vec![Word::unknown()], <[Word]>::to_vec),
        };
        let mut items = Vec::new();
        for word in words {
            let matches = matches!(word, Word::Glob(_)).then(|| word.expand(&self.scope.directory));
            match matches.filter(|matches| matches.len() <= UNROLLED_INSTRUCTIONS / 10) {
                Some(matches) => items.extend(matches.into_iter().map(Word::Match)),
                None => items.push(word),
            }
        }
        let name = each.targets.first().and_then(|target| target.name.as_deref()).unwrap_or_default();
        let mut output = Word::new("");
        for item in items {
            let is_last = self.instructions.len() > UNROLLED_INSTRUCTIONS || self.work > WORK_LIMIT / 16;
            self.scope.set(name, [if is_last { Word::unknown() } else { item }].into());
            output = joined(output, &self.sequence(&each.body, input)?);
            if is_last {
                break;
            }
        }
        Ok(output)
    }
}

fn within_depth(holds: bool) -> Result<()> {
    ensure!(holds, "the command is nested deeper than the limit of {DEPTH_LIMIT} levels; flatten it");
    Ok(())
}

/// On nested expansions the parser is slow to give up, and can overflow its stack. This count ignores quoting, so
/// it leaves a wide margin.
fn is_plainly_too_deep(text: &[u8]) -> bool {
    let (mut open, mut depth) = (Vec::new(), 0);
    text.windows(2).any(|pair| {
        match pair {
            [before, b'(' | b'{' | b'['] => {
                let is_expansion = b"$<>".contains(before);
                open.push(is_expansion);
                depth += usize::from(is_expansion);
            }
            [_, b')' | b'}' | b']'] => depth -= usize::from(open.pop() == Some(true)),
            _ => {}
        }
        depth > 8 * DEPTH_LIMIT
    })
}

/// Whether a statement ends in `exit`, `return`, `break` or `continue`.
fn leaves(statement: &Stmt) -> bool {
    match &statement.command {
        ast::Command::Builtin(_) => true,
        ast::Command::Compound(CompoundCommand::BraceGroup(body)) => body.last().is_some_and(leaves),
        _ => false,
    }
}

/// One output after another.
pub fn joined(first: Word, second: &Word) -> Word {
    match (first, second) {
        (first, second) if second.is("") => first,
        (first, second) if first.is("") => second.clone(),
        (Word::Text(mut text), Word::Text(more)) if text.len() + more.len() <= OUTPUT_LIMIT => {
            text.extend(more);
            Word::Text(text)
        }
        _ => Word::unknown(),
    }
}
