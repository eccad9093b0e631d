mod examples;
mod team;

use super::*;

const PERSON: &str = "nobody";

/// Names, joined by `+`.
impl Author for String {
    fn joined(&self, other: &Self) -> Self {
        let names: std::collections::BTreeSet<_> = self.split('+').chain(other.split('+')).collect();
        Vec::from_iter(names).join("+")
    }
}

fn change(lines: &mut Lines<String>, name: &str, manner: Manner, text: &[u8]) -> Edited<String> {
    let base = lines.share(&|_| false);
    let edited = lines.change(&Change { text, by: &name.to_owned(), manner, known: &[] }).unwrap();
    assert_eq!((lines.share(&|_| false).as_bstr(), lines.share(&|_| true).as_bstr()), (base.as_bstr(), text.as_bstr()));
    *lines = lines.stored().with_text(&base, text).unwrap();
    edited
}

fn commit(lines: &mut Lines<String>, name: &str, base: &[u8]) {
    let on_disk = lines.share(&|_| true);
    lines.rebase(base, &|by| by == name, &PERSON.to_owned()).unwrap();
    *lines = lines.stored().with_text(base, &on_disk).unwrap();
}

/// The share, or whose edits keep it from being committed.
fn share_of(lines: &Lines<String>, name: &str) -> Result<Vec<u8>, String> {
    let is_taken = |by: &String| by == name;
    let persons = lines.rewriters(&is_taken).into_iter().filter(|by| by.contains(PERSON));
    let blockers =
        lines.blockers(&is_taken).into_iter().chain(persons).cloned().reduce(|one, other| one.joined(&other));
    blockers.map_or_else(|| Ok(lines.share(&is_taken)), Err)
}
