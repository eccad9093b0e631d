//! Long output at a terminal, and progress while something takes long.

use std::io::{self, IsTerminal, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::context::{Context, Format};
use super::environment;
use super::report::Report;

const SHOWN_AFTER: Duration = Duration::from_millis(500);

/// Adds text to a report, or shows it through the pager if it would not fit the terminal.
pub fn paged(report: Report, text: &str, context: &Context) -> Report {
    let rows = rustix::termios::tcgetwinsize(io::stdout()).map_or(0, |size| usize::from(size.ws_row));
    if context.format != Format::Text || rows == 0 || text.lines().count() < rows || !io::stdin().is_terminal() {
        return report.out(text);
    }
    let mut pager = Command::new("sh");
    pager.args(["-c", &environment::pager()]).stdin(Stdio::piped());
    pager.env("LESS", std::env::var_os("LESS").unwrap_or_else(|| "FRX".into()));
    let show = |mut child: std::process::Child| {
        let choice = anstream::AutoStream::choice(&io::stdout());
        if let Some(input) = child.stdin.take() {
            // A person who has seen enough closes the pipe.
            let _ = writeln!(anstream::AutoStream::new(Box::new(input) as Box<dyn Write>, choice), "{text}");
        }
        child.wait()
    };
    // The shell's code for a program that is not there.
    let is_shown = pager.spawn().and_then(show).is_ok_and(|status| status.code() != Some(127));
    if is_shown { report } else { report.out(text) }
}

/// A count of files, which draws only on a terminal and once the work has proved long. It leaves no trace.
pub fn progress() -> Box<dyn Fn(usize, usize)> {
    let style =
        ProgressStyle::with_template("{elapsed:>3} {bar:30} {pos} of {len} files").expect("the template is valid");
    let (bar, started) =
        (ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear), Instant::now());
    Box::new(move |done, total| {
        if started.elapsed() > SHOWN_AFTER {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        }
    })
}
