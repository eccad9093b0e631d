//! Findings as text, JSON and GitHub annotations.

use super::{Format, Report, style};
use crate::model::{Finding, RepoPath, Severity, group_by_directory, text};

const PATH_LINES: usize = 5;
/// GitHub shows ten annotations of each severity for a step.
const ANNOTATED_FILES: usize = 3;

/// Refuses if any finding is an error, and then starts with `headline`. No findings print nothing.
pub fn report(findings: &[Finding], format: Format, headline: &str) -> Report {
    let refused = findings.iter().any(Finding::refuses);
    let report = Report::passed_if(!refused);
    match format {
        Format::Json => report.field("findings", findings),
        Format::Text if refused => report.err(style::bad(format!("guard: {headline}"))).err(as_text(findings)),
        Format::Text => report.err(as_text(findings)),
        Format::Github => findings.iter().flat_map(annotations).fold(report, Report::out),
    }
}

/// Findings with the same paths and fix share one block.
pub fn as_text(findings: &[Finding]) -> String {
    let mut blocks: Vec<Vec<&Finding>> = Vec::new();
    for finding in findings {
        match blocks.iter_mut().find(|block| block[0].fix == finding.fix && block[0].paths == finding.paths) {
            Some(block) => block.push(finding),
            None => blocks.push(vec![finding]),
        }
    }
    blocks.iter().map(|block| block_lines(block).join("\n")).collect::<Vec<_>>().join("\n\n")
}

fn block_lines(block: &[&Finding]) -> Vec<String> {
    let heading = |finding: &&Finding| {
        let label = match finding.severity {
            Severity::Error => style::bad(format!("error[{}]", finding.rule)),
            Severity::Warn => style::doubtful(format!("warning[{}]", finding.rule)),
        };
        format!("{label}: {}", text::printable(&finding.message))
    };
    let first = block[0];
    let mut lines: Vec<_> = block.iter().map(heading).collect();
    lines.extend(group_by_directory(&first.paths, PATH_LINES).iter().map(|group| format!("    {group}")));
    if !first.fix.is_empty() {
        lines.push(format!("  {} {}", style::strong("fix:"), style::command(text::printable(&first.fix))));
    }
    // The first finding is the weightiest, and the others' hints would not get past it.
    lines.extend(first.hint.iter().map(|hint| format!("  {} {}", style::strong("if meant:"), text::printable(hint))));
    lines
}

fn annotations(finding: &Finding) -> Vec<String> {
    let level = if finding.refuses() { "error" } else { "warning" };
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let paths = group_by_directory(&finding.paths, PATH_LINES).join("\n");
    let fix = if finding.fix.is_empty() { String::new() } else { format!("\nfix: {}", text::printable(&finding.fix)) };
    let body = data(&format!("{}\n{paths}{fix}", text::printable(&finding.message)));
    let file = |path: &RepoPath| format!("file={},", data(&path.to_string()).replace(':', "%3A").replace(',', "%2C"));
    let mut files: Vec<_> = finding.paths.iter().take(ANNOTATED_FILES).map(file).collect();
    if files.is_empty() {
        files.push(String::new());
    }
    files.iter().map(|file| format!("::{level} {file}title={}::{body}", finding.rule)).collect()
}
