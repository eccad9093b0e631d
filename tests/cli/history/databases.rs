//! A project's SQLite databases, with a server at them.

use rusqlite::Connection;

use crate::sandbox::Sandbox;

fn served(mode: &str) -> (Sandbox, Connection) {
    let repo = Sandbox::new();
    repo.sh("echo 'app.db*' >> .gitignore; git commit -qam ignore");
    let server = Connection::open(repo.dir.join("app.db")).unwrap();
    let rows = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 500) SELECT 0 x, zeroblob(999) FROM c";
    server.execute_batch(&format!("PRAGMA journal_mode = {mode}; CREATE TABLE t AS {rows}")).unwrap();
    (repo, server)
}

fn sum(repo: &Sandbox) -> i64 {
    Connection::open(repo.dir.join("app.db")).unwrap().query_row("SELECT sum(x) FROM t", [], |row| row.get(0)).unwrap()
}

#[test]
fn one_that_is_open_is_not_replaced_and_the_same_undo_works_once_it_is_closed() {
    for mode in ["WAL", "DELETE"] {
        let (repo, server) = served(mode);
        let bot = repo.agent("bot");
        let call = bot.begin_line("sqlite3 app.db 'UPDATE t SET x = 1'");
        server.execute_batch("UPDATE t SET x = 1").unwrap();
        bot.end(&call);
        assert_eq!(repo.story("--by bot"), ["bot: M app.db"]);
        repo.exits(1, "guard undo --by bot").says("has this database open");
        drop(server);
        repo.sh("guard undo --by bot");
        assert_eq!(sum(&repo), 0, "{mode}");
    }
}

#[test]
fn a_copy_has_every_finished_transaction_and_no_part_of_another() {
    let (repo, server) = served("WAL");
    server.execute_batch("UPDATE t SET x = 1; PRAGMA cache_size = 5; BEGIN; UPDATE t SET x = 2").unwrap();
    repo.agent("bot").bash("rm app.db");
    repo.sh("guard undo --by bot; test ! -e app.db-wal");
    assert_eq!(sum(&repo), 500);
}

#[test]
fn one_that_a_transaction_has_half_written_is_not_destroyed() {
    for mode in ["DELETE", "MEMORY"] {
        let (repo, server) = served(mode);
        server.execute_batch("PRAGMA cache_size = 5; BEGIN; UPDATE t SET x = 1").unwrap();
        repo.agent("bot").denied("loses-work", "rm app.db").says("being written");
        server.execute_batch("COMMIT").unwrap();
        repo.agent("bot").bash("rm app.db");
        repo.sh("guard undo --by bot");
        assert_eq!(sum(&repo), 500, "{mode}");
    }
}

#[test]
fn a_large_one_that_grows_between_calls_is_not_read_at_each() {
    let (repo, server) = served("DELETE");
    server.execute_batch("INSERT INTO t VALUES (0, zeroblob(9000000))").unwrap();
    for _ in 0..4 {
        repo.agent("bot").program("true");
        server.execute_batch("INSERT INTO t VALUES (1, 1)").unwrap();
    }
    assert_eq!(repo.story(""), ["nobody: M app.db", "nobody: A app.db"]);
    repo.agent("bot").bash("rm app.db");
    repo.sh("guard undo --by bot");
    assert_eq!(sum(&repo), 4);
}
