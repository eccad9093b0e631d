//! `guard review` and the `review-required` rule.

mod authors;
mod commits;
mod holes;
mod manual;
mod recording;
mod running;
mod subjects;

use serde_json::Value;

use crate::sandbox::{Outcome, Sandbox};

const CHECK: &str = "guard review check --task t --stage commit --author-model claude-opus-4-1";
const RECORD: &str = "guard review record --subject $(guard review subject) --task t --stage commit";

/// An edit of `src/a.rs` is staged, and `src/` needs review under these settings.
fn staged(settings: &str) -> Sandbox {
    let sandbox = Sandbox::with_policy(&format!("[review]\npaths = [\"src/\"]\n{settings}\n"));
    sandbox.sh("echo edit >> src/a.rs; git add src/a.rs");
    sandbox
}

impl Sandbox {
    #[track_caller]
    fn review(&self, reviewer: &str, verdict: &str, model: &str) -> Outcome {
        self.exits(0, &format!("{RECORD} --reviewer {reviewer} --verdict {verdict} --model {model}"))
    }

    #[track_caller]
    fn gate_is_open(&self) -> Outcome {
        self.exits(0, CHECK)
    }

    #[track_caller]
    fn gate_is_shut(&self) -> Outcome {
        self.exits(1, CHECK)
    }

    /// The file that holds the verdicts on the staged content.
    fn ledger(&self) -> String {
        format!(".git/guard/reviews/{}.json", &self.sh("guard review subject")[..32])
    }

    /// Makes every verdict on the staged content this many minutes old.
    fn age_verdicts(&self, minutes: i64) {
        let mut ledger: Value = serde_json::from_str(&self.read(&self.ledger())).unwrap();
        for verdict in ledger["data"].as_array_mut().unwrap() {
            verdict["time"] = (jiff::Timestamp::now() - jiff::SignedDuration::from_mins(minutes)).to_string().into();
        }
        self.write(&self.ledger(), ledger.to_string());
    }
}
