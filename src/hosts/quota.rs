//! The ways in which vendors say that an account has run out.

use std::sync::LazyLock;

use regex::bytes::Regex;

const NOTICES: [&str; 3] = ["You've hit your", "You've reached your", "You're out of"];

static QUOTA: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?ix-u)
        quota .{0,40} (exceeded|exhausted|reached|limit) | (exceeded|exhausted|insufficient|out\ of) .{0,40} quota
        | quota.?error | resource.(has.been.)?exhausted | exhausted\ your\ capacity | too\ many\ requests
        | (usage|rate).?limit (ed\b | .?error | .{0,20} (exceeded|reached|hit))
        | (hit|reached|exceeded) .{0,30} (usage|rate).limit
        | (status|code|error|http\S*) \W{1,4} 429\b | \b429\b .{0,20} (quota|rate.?limit)
        | you.{1,3}ve\ (hit|reached)\ your .{0,40} (limit|cap|budget) | you.{1,3}re\ out\ of .{0,20} (usage|credit)
        | credit\ balance\ is\ too\ low | out\ of\ credits";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The last line of an error or a log that speaks of an exhausted quota. Not for answers, which may discuss one.
pub fn quota_message(text: &str) -> Option<&str> {
    let is_about_disks = |line: &str| line.to_lowercase().contains("disk quota");
    text.lines().rfind(|line| (QUOTA.is_match(line.as_bytes()) || is_limit_notice(line)) && !is_about_disks(line))
}

/// Whether an answer is nothing but the notice that Claude Code and Codex print in its place.
pub fn is_limit_notice(answer: &str) -> bool {
    let answer = answer.trim();
    if answer.len() > 400 {
        return false;
    }
    let answer = answer.replace('’', "'");
    let names_limit = ["limit", "usage", "credit", "quota", "budget"].iter().any(|word| answer.contains(word));
    (names_limit && NOTICES.iter().any(|notice| answer.starts_with(notice)))
        || answer.starts_with("Claude AI usage limit reached")
}
