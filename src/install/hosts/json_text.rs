//! Changes one member of a JSON object in its text, so that the others keep their order, layout and spelling.

use std::ops::Range;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::ser::PrettyFormatter;
use serde_json::{Deserializer, Serializer, Value};

struct Member {
    name: String,
    start: usize,
    value: Range<usize>,
}

/// The first JSON value at or after `from`, past any punctuation, and where it lies.
fn next_value<T: DeserializeOwned>(text: &str, from: usize) -> Option<(T, Range<usize>)> {
    let start = text.len() - text[from..].trim_start().strip_prefix(['{', ':', ','])?.trim_start().len();
    let mut values = Deserializer::from_str(&text[start..]).into_iter();
    let value = values.next()?.ok()?;
    Some((value, start..start + values.byte_offset()))
}

fn members(object: &str) -> Vec<Member> {
    let member_after = |from| {
        let (name, key) = next_value(object, from)?;
        let (_, value) = next_value::<Value>(object, key.end)?;
        Some(Member { name, start: key.start, value })
    };
    std::iter::successors(member_after(0), |last| member_after(last.value.end)).collect()
}

/// `object` is valid JSON. `None` removes the member, and a new one goes last.
pub fn with_member(object: &str, name: &str, value: Option<&Value>) -> String {
    let members = members(object);
    let newline = if object.contains("\r\n") { "\r\n" } else { "\n" };
    let indent = members.first().and_then(|first| object[..first.start].rsplit_once('\n')).map(|(_, indent)| indent);
    let indent = indent.filter(|indent| indent.trim().is_empty()).unwrap_or("  ");
    let written = value.map(|value| pretty(value, indent).replace('\n', &format!("{newline}{indent}")));
    let found = members.iter().rposition(|member| member.name == name);
    let (range, text) = match (found, written, members.last()) {
        (Some(index), Some(written), _) => (members[index].value.clone(), written),
        (Some(0), None, _) if members.len() == 1 => (0..object.len(), format!("{{}}{newline}")),
        (Some(0), None, _) => (members[0].start..members[1].start, String::new()),
        (Some(index), None, _) => (members[index - 1].value.end..members[index].value.end, String::new()),
        (None, Some(written), Some(last)) => {
            (last.value.end..last.value.end, format!(",{newline}{indent}\"{name}\": {written}"))
        }
        (None, Some(written), None) => {
            (0..object.len(), format!("{{{newline}{indent}\"{name}\": {written}{newline}}}{newline}"))
        }
        (None, None, _) => (0..0, String::new()),
    };
    [&object[..range.start], &text, &object[range.end..]].concat()
}

fn pretty(value: &Value, indent: &str) -> String {
    let mut bytes = Vec::new();
    let mut serializer = Serializer::with_formatter(&mut bytes, PrettyFormatter::with_indent(indent.as_bytes()));
    value.serialize(&mut serializer).expect("a Vec accepts every write");
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Map, json};

    use super::*;

    fn any_object() -> impl Strategy<Value = Map<String, Value>> {
        let name = || "hooks|[a-c{}:,\"\\\\é\n]{0,3}";
        let leaf = prop_oneof![Just(Value::Null), any::<i32>().prop_map(Value::from), name().prop_map(Value::from)];
        let object = move |inner| prop::collection::vec((name(), inner), 0..4).prop_map(Map::from_iter);
        object(leaf.prop_recursive(3, 12, 4, move |inner| object(inner).prop_map(Value::Object)).boxed())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn only_the_one_member_changes(mut object in any_object(), layout in 0..3) {
            let whole = Value::Object(object.clone());
            let text = match layout {
                0 => whole.to_string(),
                1 => format!("{whole:#}\n"),
                _ => format!(" {}", pretty(&whole, "\t").replace('\n', "\r\n")),
            };
            let value = json!({ "a": [1, "\n"] });
            let set = with_member(&text, "hooks", Some(&value));
            let removed = with_member(&set, "hooks", None);
            if !object.is_empty() && !object.contains_key("hooks") {
                prop_assert_eq!(&removed, &text);
            }
            object.insert("hooks".into(), value);
            prop_assert_eq!(&serde_json::from_str::<Map<_, _>>(&set).unwrap(), &object);
            object.remove("hooks");
            prop_assert_eq!(&serde_json::from_str::<Map<_, _>>(&removed).unwrap(), &object);
        }
    }
}
