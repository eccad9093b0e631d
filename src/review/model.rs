//! What a model's name says: who made it, and whether it is the one that was asked for.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use globset::{Glob, GlobMatcher};

const HUMAN: &str = "human";
const CLAUDE_ALIASES: [&str; 3] = ["opus", "sonnet", "haiku"];

const FAMILIES: [(&str, &[&str]); 14] = [
    ("anthropic", &["claude", "opus", "sonnet", "haiku"]),
    ("openai", &["gpt", "chatgpt", "codex"]),
    ("google", &["gemini", "gemma", "codegemma"]),
    ("meta", &["llama", "codellama"]),
    ("mistral", &["mistral", "mixtral", "codestral", "devstral", "magistral", "ministral", "pixtral"]),
    ("xai", &["grok"]),
    ("deepseek", &["deepseek"]),
    ("alibaba", &["qwen", "qwq"]),
    ("moonshot", &["kimi"]),
    ("zhipu", &["glm"]),
    ("minimax", &["minimax"]),
    ("amazon", &["nova", "titan"]),
    ("cohere", &["command"]),
    ("microsoft", &["phi"]),
];

/// The built-in families, and then the policy's, the longest pattern first.
pub struct Vendors(Vec<(GlobMatcher, String)>);

impl Vendors {
    pub fn new(vendor_of: &BTreeMap<String, String>) -> Result<Self> {
        let mut patterns = Vec::new();
        for (pattern, vendor) in vendor_of {
            let glob = Glob::new(&pattern.trim().to_lowercase()).context("review.vendor_of has a bad pattern")?;
            ensure!(!vendor.trim().is_empty(), "review.vendor_of gives {pattern:?} no vendor");
            patterns.push((glob.compile_matcher(), vendor.trim().to_lowercase()));
        }
        patterns.sort_by_key(|(pattern, _)| Reverse(pattern.glob().glob().len()));
        Ok(Self(patterns))
    }

    pub fn of(&self, model: &str) -> Option<&str> {
        let model = model.trim().to_lowercase();
        if model == HUMAN {
            return Some(HUMAN);
        }
        let spellings = || std::iter::once(model.as_str()).chain(without_cloud(&model));
        without_cloud(&model).find_map(built_in_vendor).or_else(|| {
            let known = self.0.iter().find(|(pattern, _)| spellings().any(|name| pattern.is_match(name)));
            known.map(|(_, vendor)| vendor.as_str())
        })
    }
}

pub fn is_human(model: &str) -> bool {
    model.trim().eq_ignore_ascii_case(HUMAN)
}

/// The name after its last slash, and then after each leading word such as those of `us.anthropic.` or `openai:`.
fn without_cloud(model: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(model.rsplit('/').next(), |name| {
        let resold = ["databricks-", "meta-", "open-"].iter().find_map(|reseller| name.strip_prefix(reseller));
        let is_word = |word: &str| word == "us-gov" || word.bytes().all(|letter| letter.is_ascii_lowercase());
        resold.or_else(|| name.split_once(['.', ':']).filter(|(word, _)| is_word(word)).map(|(_, rest)| rest))
    })
}

/// A family is the whole first word of a name.
fn built_in_vendor(name: &str) -> Option<&'static str> {
    let (family, rest) = name.split_at(name.find(|letter: char| !letter.is_alphabetic()).unwrap_or(name.len()));
    if family == "o" && rest.starts_with(|digit: char| digit.is_ascii_digit()) {
        return Some("openai");
    }
    FAMILIES.iter().find(|(_, families)| families.contains(&family)).map(|(vendor, _)| *vendor)
}

/// Whether the model that answered is the requested one, under any cloud's spelling and of any release date.
pub fn fulfils(answered: &str, requested: &str) -> bool {
    let (answered, requested) = (words(answered), words(requested));
    let is_release = |rest: &[String]| {
        let is_number = |word: &str| word.bytes().all(|digit| digit.is_ascii_digit());
        rest.first().is_none_or(|date| date.len() >= 3 && is_number(date))
            && rest.iter().all(|word| is_number(word.trim_start_matches('v')))
    };
    match requested.as_slice() {
        [alias] if CLAUDE_ALIASES.contains(&alias.as_str()) => answered.contains(alias),
        _ => answered
            .strip_prefix(requested.as_slice())
            .or(requested.strip_prefix(&answered[..]))
            .is_some_and(is_release),
    }
}

fn words(model: &str) -> Vec<String> {
    let model = model.to_lowercase();
    let model = model.trim_end_matches("[1m]").trim_end_matches("-latest");
    let name = without_cloud(model).find(|name| built_in_vendor(name).is_some()).or(model.rsplit('/').next());
    name.unwrap_or(model).split(['-', '.', '@', ':', '_', ' ']).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vendor_comes_from_the_family_whichever_cloud_serves_it() {
        let policy = [("acme-*", "Acme"), ("acme-lab-*", "lab"), ("claude-*", "acme")];
        let vendors = Vendors::new(&policy.map(|(key, value)| (key.to_owned(), value.to_owned())).into()).unwrap();
        for (vendor, models) in [
            (Some("anthropic"), "claude-opus-4-1 Claude-Opus-4-1[1m] sonnet us.anthropic.claude-sonnet-4-5-v1:0"),
            (Some("anthropic"), "google/claude-opus-4@20250514 openai/claude-3 databricks-claude-4 claude-gpt-5"),
            (Some("anthropic"), "arn:aws:bedrock:us-east-1:1:inference-profile/us-gov.anthropic.claude-3 claude.gpt"),
            (Some("openai"), "gpt-5 GPT-4.1 o3 o4-mini azure/gpt-5 openai:gpt-5 openai.gpt-oss-120b-1:0 codex-mini"),
            (Some("google"), "gemini-2.5-pro models/gemini-2.5-flash gemma3:27b"),
            (Some("meta"), "meta.llama3-70b meta-llama/Meta-Llama-3-8B"),
            (Some("deepseek"), "us.deepseek.r1-v1:0 deepseek-r1-distill-llama-70b"),
            (Some("acme"), "acme-1 cloud/ACME-2"),
            (Some("lab"), "acme-lab-1"),
            (Some("human"), "human Human"),
            (None, "not-gpt-5 gptx my-model.gpt gpt-5/other humane human-2 x/human o opal acme openai gptа-5"),
        ] {
            for model in models.split(' ') {
                assert_eq!(vendors.of(model), vendor, "{model}");
            }
        }
    }

    #[test]
    fn another_spelling_is_no_fallback_and_another_model_is() {
        for (answered, requested, same) in [
            ("claude-sonnet-4-5-20250929", "claude-sonnet-4-5", true),
            ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4.5[1m]", true),
            ("claude-opus-4-1", "opus", true),
            ("gpt-5-2025-08-07", "openai/GPT-5", true),
            ("gpt-5", "gpt-5-2025-08-07", true),
            ("gpt-5-mini", "gpt-5", false),
            ("gpt-5.1", "gpt-5", false),
            ("gpt-5", "gpt-5-codex", false),
            ("claude-opus-4-1", "claude-opus-4", false),
            ("claude-haiku-4-5", "opus", false),
            ("gemini-2.5-flash", "gemini-2.5-pro", false),
        ] {
            assert_eq!(fulfils(answered, requested), same, "{answered} for {requested}");
        }
    }
}
