//! What well-known programs write in a worktree. Guard cannot see which process wrote a file, so it goes by this.

/// Test runners, linters and type checkers, each with the words that it begins with.
const CHECKERS: &str = "ava|biome check|biome lint|black --check|cargo check|cargo clippy|cargo fmt --check|\
    cargo nextest|cargo test|ctest|deno check|deno lint|deno test|dotnet test|eslint|flake8|go test|go vet|\
    golangci-lint run|gradle test|gradlew test|jest|make check|make test|mix test|mocha|mvn test|mypy|\
    node --test|npm run test|npm t|npm test|phpstan|phpunit|pnpm test|prettier --check|py.test|pylint|pyright|\
    pytest|rspec|rubocop|ruff check|ruff format --check|shellcheck|swift test|tsc --noEmit|unittest|vitest|\
    yarn test|bun test";

/// With one of these, a checker mends or records what it finds.
const WRITING_OPTIONS: [&str; 13] = [
    "--fix",
    "--write",
    "--apply",
    "--update",
    "--snapshot-update",
    "--inline-snapshot",
    "--accept",
    "--bless",
    "--add-noqa",
    "--auto",
    "-u",
    "-a",
    "-A",
];

/// Words that only start the program after them.
const LAUNCHERS: &str = "bundle exec|bunx|npx|pipenv run|pnpm exec|poetry run|python -m|python3 -m|uv run|uvx";

struct PackageManager {
    /// Each with the words that it begins with.
    commands: &'static str,
    manifest: &'static str,
    lock_files: &'static [&'static str],
}

const PACKAGE_MANAGERS: [PackageManager; 6] = [
    PackageManager {
        commands: "npm i|npm install|npm add|npm uninstall|npm remove|npm rm|npm update|npm dedupe|npm audit fix|npm pkg|\
            pnpm i|pnpm install|pnpm add|pnpm remove|pnpm update|pnpm up|yarn install|yarn add|yarn remove|yarn upgrade|\
            yarn up|bun i|bun install|bun add|bun remove|bun update",
        manifest: "package.json",
        lock_files: &[
            "package-lock.json",
            "npm-shrinkwrap.json",
            "pnpm-lock.yaml",
            "yarn.lock",
            "bun.lock",
            "bun.lockb",
        ],
    },
    PackageManager {
        commands: "cargo add|cargo remove|cargo rm|cargo update|cargo generate-lockfile",
        manifest: "Cargo.toml",
        lock_files: &["Cargo.lock"],
    },
    PackageManager {
        commands: "uv add|uv remove|uv lock|uv sync|poetry add|poetry remove|poetry lock|poetry update|pdm add|pdm remove|\
            pdm lock|pdm update",
        manifest: "pyproject.toml",
        lock_files: &["uv.lock", "poetry.lock", "pdm.lock"],
    },
    PackageManager { commands: "go get|go mod", manifest: "go.mod", lock_files: &["go.sum"] },
    PackageManager {
        commands: "bundle add|bundle install|bundle remove|bundle update|bundle lock",
        manifest: "Gemfile",
        lock_files: &["Gemfile.lock"],
    },
    PackageManager {
        commands: "composer require|composer remove|composer update",
        manifest: "composer.json",
        lock_files: &["composer.lock"],
    },
];

#[derive(Debug, PartialEq)]
pub enum Writes {
    /// Nothing that git does not ignore, apart from a lock file.
    Nothing,
    /// The files with these names.
    Packages(Vec<&'static str>),
    Anything,
}

impl Writes {
    /// Of a program and its arguments.
    pub fn of(words: &[&[u8]]) -> Self {
        let is_writing = |word: &&[u8]| {
            let has =
                |option: &&str| *word == option.as_bytes() || option.len() > 2 && word.starts_with(option.as_bytes());
            WRITING_OPTIONS.iter().any(has)
        };
        let manager = PACKAGE_MANAGERS.iter().find(|manager| after(manager.commands, words).is_some());
        if let Some(launched) = after(LAUNCHERS, words) {
            Self::of(launched)
        } else if let Some(manager) = manager {
            Self::Packages([&[manager.manifest], manager.lock_files].concat())
        } else if after(CHECKERS, words).is_some_and(|rest| !rest.iter().any(is_writing)) {
            Self::Nothing
        } else {
            Self::Anything
        }
    }
}

/// The name of the manifest that a lock file of this name follows.
pub fn manifest_of(lock_file: &std::ffi::OsStr) -> Option<&'static str> {
    PACKAGE_MANAGERS.iter().find(|it| it.lock_files.iter().any(|name| lock_file == *name)).map(|it| it.manifest)
}

/// The rest of the words, if they begin with one of the entries of a list.
fn after<'w>(list: &str, words: &'w [&'w [u8]]) -> Option<&'w [&'w [u8]]> {
    list.split('|').find_map(|entry| {
        let (first, rest) = words.split_at_checked(entry.split(' ').count())?;
        entry.split(' ').map(str::as_bytes).eq(first.iter().copied()).then_some(rest)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn writes(line: &str) -> Writes {
        Writes::of(&line.split(' ').map(str::as_bytes).collect::<Vec<_>>())
    }

    #[test]
    fn a_checker_writes_nothing_unless_it_is_told_to() {
        for line in ["pytest -q a.py", "cargo test -p a", "uv run python -m pytest", "npx tsc --noEmit", "make test"] {
            assert_eq!(writes(line), Writes::Nothing, "{line}");
        }
        for line in ["ruff check --fix", "npx jest -u", "npm test -- --updateSnapshot", "make", "npm run build", "tsc"]
        {
            assert_eq!(writes(line), Writes::Anything, "{line}");
        }
        assert_eq!(writes("cargo add serde"), Writes::Packages(vec!["Cargo.toml", "Cargo.lock"]));
    }
}
