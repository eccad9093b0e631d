//! What ordinary programs do to the files that they are given.

use std::ffi::OsStr;

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::touch::{Edit, Effect, Touch};
use super::{content, patch};
use crate::platform::{HAS_BSD_TOOLS, paths};
use crate::shell::{self, Command, Directory, Location, Operand, Options};

/// Past this many files, a copied directory stands for every path below its destination.
const COPIED_FILES_LIMIT: usize = 20_000;

/// Empty for a program that is not known to change files.
pub fn touches(command: &Command) -> Result<Vec<Touch>> {
    let options = |valued| Some(Options::parse(&command.arguments(), valued)).filter(|all| !all.has("help version"));
    let found = match command.program.as_str() {
        "rm" => options("").map(|all| remove(command, &all)),
        "unlink" | "trash" | "trash-put" => options("").map(|all| each(command, &all.operands, &Effect::Delete)),
        "rimraf" => options("").map(|all| each(command, &all.operands, &Effect::DeleteTree)),
        "shred" => options("n s").map(|all| {
            each(command, &all.operands, &if all.has("u remove") { Effect::Delete } else { Effect::Overwrite(None) })
        }),
        "mv" | "cp" | "ln" => {
            options("t S target-directory suffix").map(|all| transfer(&command.program, &command.directory, &all))
        }
        "install" => options("t S m o g target-directory mode owner group")
            .filter(|all| !all.has("d directory"))
            .map(|all| transfer(&command.program, &command.directory, &all)),
        "rsync" => options("e f exclude include filter rsh exclude-from files-from")
            .filter(|all| !all.has("n dry-run"))
            .map(|all| transfer(&command.program, &command.directory, &all)),
        "tee" | "sponge" => options("").map(|all| each(command, &all.operands, &tee(command, &all))),
        "truncate" => options("s r size reference").map(|all| each(command, &all.operands, &Effect::Overwrite(None))),
        "touch" => options("d r t date reference").map(|all| each(command, &all.operands, &Effect::Create)),
        "chmod" => Some(chmod(command)),
        "dd" => {
            let outputs: Vec<_> =
                command.arguments().iter().filter_map(|word| Some(word.strip_prefix(b"of=")?.to_vec())).collect();
            Some(each(command, &outputs, &Effect::Overwrite(None)))
        }
        "sed" => options("e f l i? I? expression file").map(|all| in_place(command, &all, "e f expression file")),
        "perl" | "ruby" => options("e E I? M? m? i? F?").map(|all| in_place(command, &all, "e E")),
        "awk" => {
            options("f i v F").filter(|all| all.value("i") == Some(b"inplace")).map(|all| in_place(command, &all, "f"))
        }
        "sort" | "curl" => options("o output k t H d X u A").map(|all| output(command, &all, "o output")),
        "wget" => options("O output-document").map(|all| output(command, &all, "O output-document")),
        "patch" => options("p i d o r F strip input directory").map(|all| apply_diff(command, &all)).transpose()?,
        "apply_patch" | "applypatch" => {
            command.arguments().pop().or_else(|| command.input()).map(|text| patch::envelope(&text, &command.directory))
        }
        _ => None,
    };
    Ok(found.unwrap_or_default())
}

fn each(command: &Command, paths: &[Vec<u8>], effect: &Effect) -> Vec<Touch> {
    let paths = paths.iter().filter(|path| !path.is_empty());
    let targets = paths.flat_map(|path| {
        if effect.removes() { command.directory.existing(path) } else { vec![command.directory.locate(path)] }
    });
    targets.map(|target| Touch { target, effect: effect.clone() }).collect()
}

fn is_directory(location: &Location) -> bool {
    matches!(location, Location::Exactly(path) if path.symlink_metadata().is_ok_and(|file| file.is_dir()))
}

/// `rm` refuses these names, whatever its options.
fn is_dots(path: &[u8]) -> bool {
    matches!(path.trim_end_with(|last| last == '/').rsplit_str("/").next(), Some(b"." | b".."))
}

/// A directory that loses everything in it.
pub struct Tree {
    pub path: PathBuf,
    /// False where only its entries go, as with `DIR/*`.
    pub is_whole: bool,
}

pub fn removes_trees(command: &Command) -> bool {
    matches!(command.program.as_str(), "rm" | "rimraf" | "unlink" | "shred")
}

/// Unlike [`touches`], this lists no tree, which could be the whole disk.
pub fn trees_removed(command: &Command) -> Vec<Tree> {
    let operands = if removes_trees(command) { command.operands() } else { Vec::new() };
    let words: Vec<_> = operands
        .iter()
        .filter_map(|operand| if let Operand::Word(word) = operand { Some(word.clone()) } else { None })
        .collect();
    let options = Options::parse(&words, "");
    let is_recursive = options.has("r R recursive") || command.program == "rimraf";
    // `rm` refuses `..`, but whoever wrote it would try another spelling next.
    let named =
        options.operands.iter().filter(|word| is_recursive && !word.is_empty()).map(|word| (word, !is_dots(word)));
    let emptied = operands.iter().filter_map(|operand| match operand {
        Operand::EntriesOf(directory) if is_recursive => Some((directory, false)),
        Operand::FilesBelow(directory) => Some((directory, false)),
        _ => None,
    });
    let trees = named.chain(emptied).filter(|_| !options.has("help version")).filter_map(|(word, is_whole)| {
        let Location::Exactly(path) = command.directory.locate(word) else { return None };
        let is_link = path.is_symlink() && !word.ends_with(b"/");
        (!is_link).then(|| Tree { path: paths::real(&path), is_whole })
    });
    trees.collect()
}

fn remove(command: &Command, options: &Options) -> Vec<Touch> {
    let is_recursive = options.has("r R recursive");
    let sweeps = is_recursive || options.has("found");
    let paths: Vec<_> = options.operands.iter().filter(|path| !is_dots(path)).cloned().collect();
    let mut touches = each(command, &paths, &if sweeps { Effect::DeleteTree } else { Effect::Delete });
    touches.retain(|touch| is_recursive || !is_directory(&touch.target));
    touches
}

fn tee(command: &Command, options: &Options) -> Effect {
    let content = command.input().filter(|text| shell::is_known(text) && options.operands.len() == 1);
    if options.has("a append") { Effect::Edit(content.map(Edit::Append)) } else { Effect::Overwrite(content) }
}

fn output(command: &Command, options: &Options, names: &str) -> Vec<Touch> {
    let paths: Vec<_> = options.values(names).filter(|path| *path != b"-").map(<[u8]>::to_vec).collect();
    each(command, &paths, &Effect::Overwrite(None))
}

/// `scripts` names the options that give the script, which otherwise comes first.
fn in_place(command: &Command, options: &Options, scripts: &str) -> Vec<Touch> {
    if !options.has(if command.program == "sed" { "i I in-place" } else { "i" }) {
        return Vec::new();
    }
    // On macOS, `-i ''` takes an empty suffix.
    let operands = options.operands.iter().filter(|word| !word.is_empty());
    let files: Vec<_> = operands.skip(usize::from(!options.has(scripts))).cloned().collect();
    each(command, &files, &Effect::Edit(None))
}

fn chmod(command: &Command) -> Vec<Touch> {
    let is_option =
        |word: &Vec<u8>| word.starts_with(b"--") || matches!(word[..], [b'-', b'R' | b'v' | b'f' | b'c', ..]);
    let words: Vec<_> = command.arguments().into_iter().filter(|word| !is_option(word)).collect();
    let [mode, files @ ..] = words.as_slice() else { return Vec::new() };
    let executable = match u32::from_str_radix(&mode.to_str_lossy(), 8) {
        Ok(bits) => Some(bits & 0o100 != 0),
        Err(_) if mode.contains(&b'x') => Some(!mode.contains(&b'-')),
        Err(_) => mode.contains(&b'=').then_some(false),
    };
    each(command, files, &Effect::SetMode { executable })
}

fn apply_diff(command: &Command, options: &Options) -> Result<Vec<Touch>> {
    let directory =
        options.value("d directory").map_or_else(|| command.directory.clone(), |path| command.directory.enter(path));
    let file = options.value("i input").map(|path| content::read_by(command, &directory.locate(path))).transpose()?;
    let strip = options.value("p strip").and_then(|number| number.to_str().ok()?.parse().ok());
    Ok(match (options.operands.first(), file.or(content::fed_to(command)?)) {
        _ if options.has("dry-run o") => Vec::new(),
        (Some(path), _) => vec![Touch { target: directory.locate(path), effect: Effect::Edit(None) }],
        (None, text) => {
            patch::unified(&text.unwrap_or_default(), strip.unwrap_or(0), options.has("R reverse"), &directory)
        }
    })
}

/// `mv`, `cp` and their like: sources, then a destination that may be a directory to put them in.
pub fn transfer(program: &str, directory: &Directory, options: &Options) -> Vec<Touch> {
    let named = options.value("t target-directory").filter(|_| program != "rsync");
    let (destination, sources) = match (named, options.operands.as_slice()) {
        (Some(inside), sources) => (inside, sources),
        (None, [sources @ .., last]) if !sources.is_empty() => (last.as_slice(), sources),
        _ => return Vec::new(),
    };
    let exists = matches!(directory.locate(destination), Location::Exactly(path) if path.is_dir());
    let goes_inside = named.is_some() || sources.len() > 1 || destination.ends_with(b"/") || exists;
    let spares = match program {
        "ln" => !options.has("f force"),
        "rsync" => options.has("ignore-existing"),
        _ => options.has("n no-clobber"),
    };
    let effect = if spares { Effect::Create } else { Effect::Overwrite(None) };
    let mut touches = Vec::new();
    for source in sources {
        let takes_contents = takes_contents(program, source, HAS_BSD_TOOLS);
        let name = Path::new(OsStr::from_bytes(source)).file_name().filter(|_| goes_inside && !takes_contents);
        let name = name.filter(|_| !options.has("T no-target-directory"));
        let to = name.map_or_else(|| destination.to_vec(), |name| [destination, b"/", name.as_bytes()].concat());
        let (from, to) = (directory.locate(source), directory.locate(&to));
        match (&from, &to) {
            (Location::Exactly(from), Location::Exactly(to)) if from.is_dir() && to.is_dir() && program != "ln" => {
                let deletes = program == "rsync" && options.has("delete");
                let anywhere = || vec![Touch { target: Location::Below(to.clone()), effect: effect.clone() }];
                touches.extend(merged(from, to, &effect, deletes).unwrap_or_else(anywhere));
            }
            _ => touches.push(Touch { target: to.clone(), effect: effect.clone() }),
        }
        if program == "mv" {
            touches.push(Touch { target: from, effect: Effect::MoveTo(to) });
        }
    }
    touches
}

/// Whether what is in a directory is copied, and not the directory itself.
fn takes_contents(program: &str, source: &[u8], is_bsd: bool) -> bool {
    source.ends_with(b"/.") || source.ends_with(b"/") && (program == "rsync" || program == "cp" && is_bsd)
}

/// One directory copied over another. `None` where its files cannot all be listed.
fn merged(from: &Path, to: &Path, effect: &Effect, deletes: bool) -> Option<Vec<Touch>> {
    let mut touches = Vec::new();
    let mut pending = vec![(from.to_owned(), to.to_owned())];
    while let Some((source, destination)) = pending.pop() {
        for entry in shell::entries(&source)? {
            let target = destination.join(entry.file_name());
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) && target.is_dir() {
                pending.push((entry.path(), target));
            } else {
                touches.push(Touch { target: Location::Exactly(target), effect: effect.clone() });
            }
        }
        let extra = shell::entries(&destination)?
            .into_iter()
            .filter(|entry| deletes && !source.join(entry.file_name()).exists());
        touches.extend(extra.map(|entry| Touch { target: Location::Exactly(entry.path()), effect: Effect::Delete }));
        if touches.len() > COPIED_FILES_LIMIT {
            return None;
        }
    }
    Some(touches)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_trailing_slash_makes_only_bsds_cp_copy_the_contents() {
        let cases = [("cp", "dir/", true), ("cp", "dir/", false), ("cp", "dir", true), ("mv", "dir/", true)];
        let answers = cases.map(|(program, source, is_bsd)| super::takes_contents(program, source.as_bytes(), is_bsd));
        assert_eq!(answers, [true, false, false, false]);
    }
}
