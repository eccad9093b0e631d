use std::fs;
use std::path::PathBuf;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/results").join(name)
}

fn samples(outcome: Outcome) -> Vec<(String, Vec<u8>)> {
    let files = fs::read_dir(fixture(&outcome.to_string())).unwrap().map(|entry| entry.unwrap().path());
    let mut samples: Vec<_> = files.map(|path| (path.display().to_string(), fs::read(path).unwrap())).collect();
    samples.sort();
    samples
}

const OUTCOMES: [Outcome; 6] =
    [Outcome::Quota, Outcome::ApiError, Outcome::EmptyOutput, Outcome::CutOff, Outcome::ZeroWork, Outcome::Ok];

fn outcome(output: impl AsRef<[u8]>) -> Outcome {
    read(output.as_ref()).unwrap().outcome
}

#[test]
fn every_sample_has_its_outcome_however_it_is_saved() {
    for expected in OUTCOMES {
        for (name, bytes) in samples(expected) {
            let text = String::from_utf8(bytes).unwrap();
            let mut forms =
                vec![text.trim_end().to_owned(), text.replace('\n', "\r\n"), format!("\u{feff}\n  {text}\n\n")];
            if name.contains(".json") {
                forms.push(format!("[info] starting\n{{ not json\n{text}bye\n"));
                let values = serde_json::Deserializer::from_str(&text).into_iter::<Value>();
                forms.push(values.map(|value| format!("{:#}", value.unwrap())).collect::<Vec<_>>().join("\n"));
            }
            for form in forms.iter().chain([&text]) {
                assert_eq!(outcome(form), expected, "{name} as {form}");
            }
        }
    }
}

#[test]
fn a_result_truncated_at_any_byte_is_never_ok() {
    for (name, bytes) in samples(Outcome::Ok).iter().filter(|(name, _)| name.contains(".json")) {
        for length in 1..bytes.trim_ascii_end().len() {
            let found = outcome(&bytes[..length]);
            let is_limited = name.contains("limit") || name.ends_with("codex.jsonl");
            assert!(found == Outcome::CutOff || (is_limited && found == Outcome::Quota), "{name} at {length}: {found}");
        }
    }
    assert_eq!(outcome("Done.\n<usage>total_tokens: 81"), Outcome::CutOff);
}

#[test]
fn the_model_is_the_one_that_answered() {
    for (name, model, fell_back_from) in [
        ("claude.json", Some("claude-opus-4-1"), None),
        ("claude-stream.jsonl", Some("claude-opus-4-1"), None),
        ("claude-fallback.jsonl", Some("claude-sonnet-4-5"), Some("claude-opus-4-1")),
        ("subagent.json", Some("claude-opus-4-1"), None),
        ("subagent-fallback.json", Some("claude-sonnet-4-5"), Some("claude-opus-4-1")),
        ("codex.jsonl", None, None),
        ("codex-fallback.jsonl", Some("gpt-5.2"), Some("gpt-5.3-codex")),
        ("gemini.json", Some("gemini-2.5-pro"), None),
        ("gemini-stream.jsonl", Some("gemini-2.5-pro"), None),
        ("gemini-fallback.json", Some("gemini-2.5-flash"), Some("gemini-2.5-pro")),
    ] {
        let result = read_file(&fixture("ok").join(name)).unwrap();
        let found = (result.models.last().map(String::as_str), result.fell_back_from.as_deref(), &*result.message);
        assert_eq!(found, (model, fell_back_from, "Done."), "{name}");
    }
}

#[test]
fn only_a_whole_answer_counts_as_one() {
    let answered = |name| read_file(&fixture(name)).unwrap().answered;
    assert!(answered("ok/claude.json") && answered("zero-work/claude-no-tools.jsonl"));
    assert!(!answered("zero-work/claude-no-tokens.json") && !answered("cut-off/claude-aborted.jsonl"));
}

#[test]
fn output_in_no_known_format_is_ok_unless_blank() {
    for output in [
        "API Error: 529 is now retried",
        "Fixed the 429 quota exceeded handling. The docs may be incomplete.",
        r#"{"verdict": "pass", "error": "none"}"#,
        r#"{"type": "error"}"#,
        r#"{"verdict": "pa"#,
        "[1, 2]",
        "[ ] a box to tick",
        "int main()\n{\n    return 0;\n}\n",
        "Write <usage> before the synopsis.",
    ] {
        let result = read(output.as_bytes()).unwrap();
        assert_eq!((result.outcome, result.host, &*result.message), (Outcome::Ok, None, output));
    }
    assert_eq!(outcome(" \r\n\t"), Outcome::EmptyOutput);
}

#[test]
fn a_damaged_line_spoils_only_the_end_of_a_stream() {
    let stream = fs::read_to_string(fixture("ok/claude-stream.jsonl")).unwrap();
    let damaged = "{\"type\":\"user\",\"message\":\"half an emoji \\ud83d\"}\n";
    assert_eq!(outcome(stream.replacen('\n', &format!("\n{damaged}"), 1)), Outcome::Ok);
    assert_eq!(outcome(stream + damaged), Outcome::CutOff);
}

#[test]
fn a_large_field_hides_no_later_one() {
    let many = "0,".repeat(600_000);
    let result = format!(r#"{{"type":"result","subtype":"success","result":"x","usage":[{many}0],"is_error":true}}"#);
    assert_eq!(outcome(result), Outcome::ApiError);
}

#[test]
fn quota_messages_are_told_from_near_misses() {
    for line in ["429 quota exceeded", "RESOURCE_EXHAUSTED", "HTTP 429", "insufficient_quota", "Rate limit reached"] {
        assert_eq!(quota_message(&format!("start\n{line}\nend")), Some(line));
    }
    for line in ["read 429 files", "src/quota.rs:429: mismatched types", "Disk quota exceeded", "rate limit: 50/min"] {
        assert_eq!(quota_message(line), None);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn spliced_results_always_get_an_outcome_and_a_cause(
        pieces in prop::collection::vec(any::<([prop::sample::Index; 3], Option<u8>)>(), 0..6),
    ) {
        let samples: Vec<_> = OUTCOMES.into_iter().flat_map(samples).collect();
        let mut output = Vec::new();
        for ([sample, start, end], noise) in pieces {
            let bytes = &sample.get(&samples).1;
            let start = start.index(bytes.len() * 2).saturating_sub(bytes.len());
            output.extend(&bytes[start..bytes.len().min(start + end.index(bytes.len() * 2))]);
            output.extend(noise);
        }
        let result = read(output.as_slice()).unwrap();
        prop_assert_eq!(result.cause.is_none(), result.outcome == Outcome::Ok);
    }
}
