//! Durations as people write and read them.

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Span, SpanRelativeTo};

/// A positive duration such as `90s`, `1h 30m` or `2d`.
pub fn parse_duration(text: &str) -> Result<SignedDuration> {
    let duration = text
        .trim()
        .parse::<Span>()
        .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
        .ok()
        .with_context(|| format!("{text:?} is not a duration; write it like 90s, 30m, 2h or 1d"))?;
    ensure!(duration.is_positive(), "the duration {text:?} must be more than zero");
    Ok(duration)
}

/// A duration to the second, or to the minute from an hour up: `45s`, `1h 59m`.
pub fn rounded(duration: SignedDuration) -> String {
    let seconds = duration.as_secs();
    let shown = if seconds < 3600 { seconds } else { seconds - seconds % 60 };
    format!("{:#}", SignedDuration::from_secs(shown))
}

/// So long before `now`, or the beginning of time.
pub fn before(now: jiff::Timestamp, duration: SignedDuration) -> jiff::Timestamp {
    now.checked_sub(duration).unwrap_or(jiff::Timestamp::MIN)
}
