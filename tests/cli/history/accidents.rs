//! Twenty model-written accidents that guard does not deny. Each is undone, and a colleague's later edit stays.

use crate::sandbox::Sandbox;

const WORK: &str = r"printf '%s\n' .env '*.db' NOTES.md results/ >> .gitignore; git commit -qam ignore
echo unsaved >> src/a.rs; echo staged >> src/b.rs; git add src/b.rs; echo draft > notes.txt; echo KEY=1 > .env
head -c 300000 /dev/urandom > app.db; echo plan > NOTES.md; mkdir results; echo 1 > results/1.csv; ln -s notes.txt link";

const STATE: &str = "find . -path ./.git -prune -o ! -type d -print | sort | xargs -I @ sh -c 'echo @ $(ls -ld @ | cut -c -10); readlink @ || cksum < @'";

/// A line is given to the hook as it is. What follows `#` is what a program that it starts does.
const ACCIDENTS: [&str; 20] = [
    "make clean # rm -f notes.txt app.db",
    "npm run reset # git reset -q --hard",
    "./tidy.sh # git clean -qfd",
    "./deep-clean.sh # git clean -qfdx -e results",
    "python3 -c 'import regenerate' # echo generated > src/a.rs",
    "python3 migrate.py # head -c 1000 /dev/zero > app.db",
    "node setup.js # echo KEY= > .env",
    "npx codemod # for file in src/a.rs src/b.rs; do tr s S < $file > ../new; cat ../new > $file; done",
    "tar -xf old.tar # git archive HEAD src/a.rs src/b.rs | tar -x",
    "./rename.sh # mv docs guide; mv notes.txt guide/",
    "./permissions.sh # chmod 600 src/a.rs notes.txt; chmod +x src/b.rs",
    "./link.sh # rm link notes.txt; ln -s README.md notes.txt",
    "./stash-and-drop.sh # git stash -qu; git stash drop -q",
    "./expire.sh # rm -r contracts",
    "sed -i.bak '/unsaved/d' src/a.rs",
    "cp README.md .env",
    "rm -rf results",
    "rm app.db NOTES.md",
    ": > notes.txt",
    "git clean -qfdX",
];

#[test]
fn every_accident_is_undone_and_a_colleagues_later_edit_is_kept() {
    for accident in ACCIDENTS {
        let repo = Sandbox::new();
        let [bot, colleague] = ["bot", "colleague"].map(|name| repo.agent(name));
        bot.program("true");
        repo.sh(WORK);
        let edit = "echo colleague | tee -a src/a.rs >> src/c.rs";
        let expected = repo.sh(&format!("cp -a . ../expected; cd ../expected; {edit}; {STATE}"));
        let (line, script) = accident.split_once(" # ").unwrap_or((accident, accident));
        let call = bot.begin_line(line);
        repo.sh(script);
        bot.end(&call);
        let step = repo.latest("--by bot");
        colleague.bash(edit);
        let outcome = repo.run(&format!("guard undo {step}"));
        assert_eq!(repo.sh(STATE), expected, "{accident}: {}", outcome.text());
    }
}
