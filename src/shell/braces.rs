//! Brace expansion: `{a,b}` and `{1..3}`.

use bstr::ByteSlice;

const WORD_LIMIT: usize = 1024;
/// Bounds the copying, which a long word with many braces would multiply.
const WORK_LIMIT: usize = 1 << 20;

/// One byte of a word, and how much of the shell's magic still applies to it.
#[derive(Clone, Copy, PartialEq)]
pub enum Atom {
    /// Written without quotes: braces, `~` and globs apply.
    Bare(u8),
    /// From an expansion without quotes: splitting and globs apply.
    Loose(u8),
    Quoted(u8),
    /// Quotes, which make a word even of nothing.
    Quotes,
    /// Between the elements of an array.
    Gap,
}

/// `None` where the words would be too many.
pub fn expand(word: &[Atom]) -> Option<Vec<Vec<Atom>>> {
    let (mut done, mut pending, mut copied) = (Vec::new(), vec![word.to_vec()], 0);
    while let Some(word) = pending.pop() {
        let Some((open, close, choices)) = first_group(&word) else {
            done.push(word);
            continue;
        };
        copied += choices.len() * word.len();
        if copied > WORK_LIMIT || done.len() + pending.len() + choices.len() > WORD_LIMIT {
            return None;
        }
        pending.extend(choices.iter().rev().map(|choice| [&word[..open], choice, &word[close + 1..]].concat()));
    }
    Some(done)
}

/// The first group to close that offers a choice. Expanding inner groups first can only repeat a word.
fn first_group(word: &[Atom]) -> Option<(usize, usize, Vec<Vec<Atom>>)> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    for (index, atom) in word.iter().enumerate() {
        match atom {
            Atom::Bare(b'{') => open.push(vec![index]),
            Atom::Bare(b',') => open.last_mut().into_iter().for_each(|marks| marks.push(index)),
            Atom::Bare(b'}') => {
                let Some(mut marks) = open.pop() else { continue };
                marks.push(index);
                let choices = match marks[..] {
                    [start, end] => sequence(&word[start + 1..end]),
                    _ => Some(marks.windows(2).map(|pair| word[pair[0] + 1..pair[1]].to_vec()).collect()),
                };
                if let Some(choices) = choices {
                    return Some((marks[0], index, choices));
                }
            }
            _ => {}
        }
    }
    None
}

fn sequence(inside: &[Atom]) -> Option<Vec<Vec<Atom>>> {
    let bare = |atom: &Atom| if let Atom::Bare(byte) = atom { Some(*byte) } else { None };
    let text: Vec<u8> = inside.iter().take(64).map(bare).collect::<Option<_>>()?;
    let mut fields = text.to_str().ok()?.split("..");
    let (first, last) = (fields.next()?, fields.next()?);
    let step = fields.next().map_or(Some(1), |step| step.trim_start_matches('-').parse::<usize>().ok())?.max(1);
    let range = |from: i64, to: i64| {
        let distances = (0..=from.abs_diff(to)).step_by(step).take(WORD_LIMIT + 1);
        distances
            .map(move |by| if from < to { from.saturating_add_unsigned(by) } else { from.saturating_sub_unsigned(by) })
    };
    let items: Vec<Vec<u8>> = match (first.parse(), last.parse(), first.as_bytes(), last.as_bytes()) {
        (Ok(from), Ok(to), ..) => {
            let is_padded = [first, last].iter().any(|end| end.len() > 1 && end.starts_with('0'));
            let width = if is_padded { first.len().max(last.len()) } else { 0 };
            range(from, to).map(|number| format!("{number:0width$}").into_bytes()).collect()
        }
        (_, _, &[from], &[to]) => range(from.into(), to.into()).map(|code| vec![code.to_le_bytes()[0]]).collect(),
        _ => return None,
    };
    Some(items.into_iter().map(|item| item.into_iter().map(Atom::Quoted).collect()).collect())
}
