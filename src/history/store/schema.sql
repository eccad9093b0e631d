-- Format 1, which `upgrade-2.sql` adds to. A `record` is the JSON of the Rust type that its comment names, and times are in microseconds.

-- `key` stays the same when a worktree is moved, and is never used again once it is removed.
CREATE TABLE worktrees (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, root BLOB NOT NULL);
-- LastScan, and apart from it the ignored paths that were not looked into, which can be many and seldom change.
CREATE TABLE scans (worktree INTEGER PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE views (worktree INTEGER PRIMARY KEY, record TEXT NOT NULL);

-- Recorded: each file that is not as in HEAD, as the last scan found it. `content` is set where the store holds it.
CREATE TABLE files (
    worktree INTEGER NOT NULL, path BLOB NOT NULL, content TEXT, size INTEGER NOT NULL, record TEXT NOT NULL,
    PRIMARY KEY (worktree, path)
) WITHOUT ROWID;
CREATE INDEX files_by_content ON files (content, size);

-- Authors: whose each content was, for when it comes back.
CREATE TABLE owners (
    worktree INTEGER NOT NULL, content TEXT NOT NULL, path BLOB NOT NULL, time INTEGER NOT NULL, record TEXT NOT NULL,
    PRIMARY KEY (worktree, content, path)
) WITHOUT ROWID;
CREATE INDEX owners_by_time ON owners (time);

-- StepRecord. `calls` lists the ids of its calls, by which a later scan adds to it.
CREATE TABLE steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT, worktree INTEGER NOT NULL, time INTEGER NOT NULL, calls TEXT,
    record TEXT NOT NULL
);
CREATE INDEX steps_by_worktree ON steps (worktree);
CREATE INDEX steps_by_calls ON steps (calls);
-- A step is listed under each of its agents, and under their parents.
CREATE TABLE step_agents (agent TEXT NOT NULL, step INTEGER NOT NULL, PRIMARY KEY (agent, step)) WITHOUT ROWID;
CREATE INDEX step_agents_by_step ON step_agents (step);

-- ChangeRecord. Ids give the order in which things happened.
CREATE TABLE changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, step INTEGER NOT NULL, path BLOB NOT NULL, undone INTEGER NOT NULL DEFAULT 0,
    record TEXT NOT NULL
);
CREATE INDEX changes_by_step ON changes (step);
CREATE INDEX changes_by_path ON changes (path, step);

-- Call: those that have begun and not ended.
CREATE TABLE calls (
    id INTEGER PRIMARY KEY AUTOINCREMENT, worktree INTEGER NOT NULL, key TEXT NOT NULL, agent TEXT NOT NULL,
    record TEXT NOT NULL
);
-- A call did nothing before `began`, which for one that never ended is the end of time.
CREATE TABLE late_calls (call INTEGER PRIMARY KEY, began INTEGER NOT NULL);

CREATE TABLE agents (
    name TEXT NOT NULL, worktree INTEGER NOT NULL, seen INTEGER NOT NULL, stopped INTEGER NOT NULL,
    has_changed_files INTEGER NOT NULL DEFAULT 0, turn INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (name, worktree)
) WITHOUT ROWID;
CREATE INDEX agents_by_time ON agents (seen);

-- A content goes by the id that git would give it, and lists its chunks. It is kept at least as long as `step` is.
CREATE TABLE contents (id TEXT NOT NULL UNIQUE, step INTEGER NOT NULL, chunks TEXT NOT NULL);
CREATE INDEX contents_by_step ON contents (step);
-- A chunk goes by its BLAKE3 hash. Its bytes, compressed with zstd, lie apart so that counting uses rewrites none.
CREATE TABLE chunks (id INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, uses INTEGER NOT NULL);
CREATE TABLE chunk_bytes (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
