//! What an agent is shown.

use crate::sandbox::Sandbox;

#[test]
fn an_agent_sees_no_ignored_content_and_none_of_anothers_prompts_or_arguments() {
    let repo = Sandbox::new();
    repo.sh("echo .env >> .gitignore; git commit -qam ignore; echo s3cret-old > .env");
    let (ant, bee) = (repo.agent("ant"), repo.agent("bee"));
    ant.prompt("use s3cret-prompt");
    ant.bash("echo s3cret-argument | wc -c >> src/a.rs; echo s3cret-new > .env");
    ant.denied("loses-work", "git -c x.y=s3cret-denied clean -fdx .; rm -rf .git s3cret-denied");
    repo.sh("guard --agent ant run -- sh -c 'echo done # s3cret-run'");
    bee.prompt("my own prompt");
    bee.bash("echo own-argument >> src/b.rs");
    let steps = repo.steps("").iter().map(|step| step["id"].as_str().unwrap().to_owned()).collect::<Vec<_>>().join(" ");
    let commands =
        ["history --patch", "history --turns", "log", &format!("diff {steps}"), "status", "--agent ant history"];
    let shown = |shell: &dyn Fn(&str) -> String| {
        let both =
            |command| ["", "--format json"].map(|format| repo.run(&shell(&format!("guard {command} {format}"))).text());
        commands.map(both).concat().concat()
    };
    let (to_bee, to_person) = (shown(&|line| bee.shell(line)), shown(&str::to_owned));
    assert!(!to_bee.contains("s3cret"), "{to_bee}");
    for seen in ["my own prompt", "echo own-argument", "echo …", "M .env", "not shown"] {
        assert!(to_bee.contains(seen), "no {seen} in {to_bee}");
    }
    for secret in ["old", "new", "prompt", "argument", "run"] {
        assert!(to_person.contains(&format!("s3cret-{secret}")), "{secret}");
    }
    repo.exits(0, &ant.shell("guard history --patch; guard history --turns")).says("s3cret-prompt").omits("s3cret-old");
}
