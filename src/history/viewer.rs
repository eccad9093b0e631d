//! What the one who reads the history may be shown. A host can forbid its model a file, and guard must be no way round.

use crate::model::AgentName;

#[derive(Clone, Default)]
pub enum Viewer {
    #[default]
    Person,
    /// `None` for one that cannot be told from the others.
    Agent(Option<AgentName>),
}

impl Viewer {
    /// Whether it may read this agent's prompts and arguments: its own, its subagents' and its parents'.
    pub fn may_read(&self, author: &AgentName) -> bool {
        match self {
            Self::Person => true,
            Self::Agent(own) => own.as_ref().is_some_and(|own| own.includes(author) || author.includes(own)),
        }
    }

    /// Of another agent's command, only the program's name.
    pub fn command(&self, author: Option<&AgentName>, command: &str) -> String {
        if author.is_none_or(|author| self.may_read(author)) {
            return command.to_owned();
        }
        let is_name = |word: &&str| word.chars().all(|it| it.is_ascii_alphanumeric() || "._-/".contains(it));
        match command.split_whitespace().next().filter(is_name) {
            Some(program) if program == command => program.to_owned(),
            Some(program) => format!("{program} …"),
            None => "…".to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_sees_only_the_program_of_anothers_command() {
        let [ant, bee, helper] = ["ant", "bee", "ant/1"].map(|name| name.parse::<AgentName>().unwrap());
        let viewer = Viewer::Agent(Some(ant));
        for (command, shown) in [("make", "make"), ("curl -H key", "curl …"), ("KEY='a b' make", "…"), ("x=1", "…")]
        {
            assert_eq!(viewer.command(Some(&bee), command), shown);
            assert_eq!(Viewer::Agent(None).command(Some(&helper), command), shown);
            assert_eq!(viewer.command(Some(&helper), command), command);
        }
    }
}
