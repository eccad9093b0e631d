//! Real hook managers, and real projects of three kinds. `.ci/run` installs the tools, and runs the ignored tests.

use std::fs;

use super::two;
use crate::sandbox::Sandbox;

const UNTIDY: &str = "function NAME() {\n  return 'NAME'\n}\n";
const TIDY: &str = "function NAME() {\n  return \"NAME\";\n}";

/// Two agents and a person each have untidy lines in one file, and each agent's commit must hold its own, tidied.
fn formats_each_share_alone(files: &[(&str, &str)], install: &str, fails_after_formatting: bool) {
    let repo = Sandbox::new();
    repo.write("app.js", "const first = 1;\n\nconst last = 2;\n");
    for (path, text) in files {
        repo.write(path, text);
    }
    repo.sh(&format!("git add . && git commit -qm hooks && {install} && guard init"));
    let agents = two(&repo);
    for (agent, name) in agents.iter().zip(["ant", "bee"]) {
        let after = if name == "ant" { "const first = 1;\n" } else { "const last = 2;\n" };
        agent.edit("app.js", after, &format!("{after}{}", UNTIDY.replace("NAME", name)));
    }
    repo.sh("sed -i '1i let  person' app.js");
    for (agent, name) in agents.iter().zip(["ant", "bee"]) {
        if fails_after_formatting {
            repo.exits(1, &agent.shell("guard commit --mine -m work")).says("may pass now");
        }
        agent.bash("guard commit --mine -m work");
        assert_eq!(repo.lines_added("show"), TIDY.replace("NAME", name));
    }
    assert_eq!(repo.lines_added("diff HEAD"), "let  person");
    assert_eq!(repo.sh("git diff --cached; git stash list"), "");
}

#[test]
#[ignore = "needs pre-commit, prek and prettier on PATH"]
fn pre_commit_and_prek_see_one_share() {
    let config = "repos:\n- repo: local\n  hooks:
  - {id: format, name: format, entry: prettier --write, language: system, files: '\\.js$', stages: [pre-commit]}
  - {id: message, name: message, entry: 'true', language: system, stages: [commit-msg]}\n";
    for tool in ["pre-commit", "prek"] {
        let install = format!("{tool} install -t pre-commit -t commit-msg");
        formats_each_share_alone(&[(".pre-commit-config.yaml", config)], &install, true);
    }
}

#[test]
#[ignore = "needs lefthook and prettier on PATH"]
fn lefthook_sees_one_share() {
    let config =
        "pre-commit:\n  commands:\n    format:\n      run: prettier --write {staged_files}\n      stage_fixed: true\n";
    formats_each_share_alone(&[("lefthook.yml", config)], "lefthook install", false);
}

#[test]
#[ignore = "needs husky, lint-staged and prettier on PATH"]
fn husky_with_lint_staged_sees_one_share() {
    let files = [(".husky/pre-commit", "lint-staged\n"), (".lintstagedrc.json", r#"{"*.js": "prettier --write"}"#)];
    formats_each_share_alone(&files, "husky", false);
}

/// In `file`, ant makes `a` 2 and bee makes `b` 2. The command prints both, and must change nothing real.
fn loads_the_share(repo: &Sandbox, file: &str, command: &str) {
    let [ant, bee] = two(repo);
    ant.edit(file, "a = 1", "a = 2");
    bee.edit(file, "b = 1", "b = 2");
    assert_eq!(repo.sh(&format!(". ~/env; {command}")), "2 2");
    let before = repo.working_tree();
    for (options, expected) in [("--by bee", "1 2"), ("--by ant", "2 1"), ("--head", "1 1"), ("--by ant", "2 1")] {
        assert_eq!(repo.sh(&format!(". ~/env; guard try {options} -- {command}")), expected, "{options}");
    }
    assert_eq!(repo.working_tree(), before);
}

#[test]
#[ignore = "needs a Python with pip and setuptools"]
fn an_editable_python_install_loads_the_share_from_inside_or_outside_the_repository() {
    // For the second layout, setuptools installs an import hook in place of a path.
    for (package, layout) in
        [("src/calc", ""), ("lib", "[tool.setuptools]\npackages = ['calc']\npackage-dir = {calc = 'lib'}\n")]
    {
        for environment in ["$PWD/.venv", "~/venv"] {
            let repo = Sandbox::empty();
            let file = format!("{package}/__init__.py");
            repo.write(&file, "a = 1\n\n\nb = 1\n\n\ndef main():\n    print(a, b)\n");
            repo.write(
                "pyproject.toml",
                format!("[project]\nname = 'calc'\nversion = '1'\nscripts = {{calc = 'calc:main'}}\n{layout}"),
            );
            repo.write(".gitignore", ".venv\n__pycache__\n*.egg-info\n");
            repo.write("../env", format!("PATH={environment}/bin:$PATH"));
            let tools =
                std::env::var("GUARD_TEST_PYTHON").expect("`.ci/run` names a Python that has pip and setuptools");
            repo.sh(&format!(
                "git init -q && git add . && git commit -qm start && python3 -m venv --without-pip {environment}
                PYTHONPATH=$('{tools}' -c 'import site; print(site.getsitepackages()[0])') \
                    {environment}/bin/python -m pip install -q --no-index --no-build-isolation -e ."
            ));
            loads_the_share(&repo, &file, "calc");
        }
    }
}

#[test]
#[ignore = "needs npm on PATH"]
fn an_npm_workspace_loads_the_share() {
    let repo = Sandbox::empty();
    repo.write("package.json", r#"{"workspaces": ["packages/*"], "scripts": {"show": "calc"}}"#);
    repo.write("packages/calc/package.json", r#"{"name": "calc", "version": "1.0.0", "bin": "cli.js"}"#);
    repo.write("packages/calc/cli.js", "#!/usr/bin/env node\nconsole.log(require('calc').join(' '));\n");
    repo.write("packages/calc/index.js", "const a = 1;\n\nconst b = 1;\nmodule.exports = [a, b];\n");
    repo.write(".gitignore", "node_modules\n");
    repo.write("../env", "");
    repo.sh("npm install --offline --no-audit --no-fund && git init -q && git add . && git commit -qm start");
    loads_the_share(&repo, "packages/calc/index.js", "npm run -s show");
}

#[test]
fn a_cargo_crate_loads_the_share_and_rebuilds_no_dependency() {
    let repo = Sandbox::empty();
    let toolchain = fs::canonicalize(env!("CARGO")).unwrap().with_file_name("");
    repo.write("../env", format!("export PATH='{}':$PATH", toolchain.display()));
    repo.write("../dependency/Cargo.toml", "[package]\nname = 'dependency'\nedition = '2021'\n");
    repo.write("../dependency/src/lib.rs", "");
    let dependency = format!("dependency = {{path = '{}/dependency'}}", repo.home.display());
    repo.write("Cargo.toml", format!("[package]\nname = 'calc'\nedition = '2021'\n[dependencies]\n{dependency}\n"));
    repo.write("src/main.rs", "fn main() {\n    let a = 1;\n\n    let b = 1;\n    println!(\"{a} {b}\");\n}\n");
    repo.write(".gitignore", "target\nCargo.lock\n");
    repo.sh("git init -q && git add . && git commit -qm start");
    loads_the_share(&repo, "src/main.rs", "cargo run -q --offline");
    let built = repo.exits(0, ". ~/env; guard try --by bee -- cargo build --offline");
    built.says("Compiling calc").omits("Compiling dependency");
}
