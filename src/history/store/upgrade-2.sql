-- From format 1 to format 2. A new history is made as format 1 and goes through this too, so there is one of each.

-- Whose each version of a file was, for when it comes back. `head` is the version that it differed from, and is empty
-- where that is unknown. `detail` is Detail, compressed with zstd. A row is kept at least as long as `step` is.
CREATE TABLE works (
    worktree INTEGER NOT NULL, content TEXT NOT NULL, path BLOB NOT NULL, head TEXT NOT NULL, step INTEGER NOT NULL,
    authors TEXT NOT NULL, detail BLOB, PRIMARY KEY (worktree, content, path, head)
);
CREATE INDEX works_by_step ON works (step);
INSERT INTO works SELECT worktree, content, path, '', (SELECT coalesce(max(id), 0) FROM steps), record, NULL FROM owners;
DROP TABLE owners;

-- Run: digests of the lines that have left a file, by which they are known if they come back. `agent` took them away.
CREATE TABLE losses (
    id INTEGER PRIMARY KEY, worktree INTEGER NOT NULL, path BLOB NOT NULL, agent TEXT, step INTEGER NOT NULL,
    runs TEXT NOT NULL
);
CREATE INDEX losses_by_path ON losses (path);
CREATE INDEX losses_by_agent ON losses (agent);
CREATE INDEX losses_by_step ON losses (step);

-- An agent's steps go to its latest turn while that is open. Format 1 told turns apart by the time of the last stop.
CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT, agent TEXT NOT NULL, time INTEGER NOT NULL, conversation TEXT, prompt TEXT,
    is_open INTEGER NOT NULL, has_prompt INTEGER NOT NULL
);
CREATE INDEX turns_by_agent ON turns (agent);
ALTER TABLE step_agents ADD COLUMN turn INTEGER;
CREATE TEMPORARY TABLE earlier AS SELECT agent, step, time, min(step) OVER (PARTITION BY agent, record ->> 'turn') AS first
    FROM step_agents JOIN steps ON id = step WHERE agent NOT LIKE '%/%';
INSERT INTO turns (agent, time, is_open, has_prompt) SELECT agent, time, 0, first FROM earlier WHERE step = first ORDER BY step;
CREATE INDEX turns_by_first ON turns (has_prompt, agent);
UPDATE step_agents SET turn = turns.id FROM earlier JOIN turns ON has_prompt = first AND turns.agent = earlier.agent
    WHERE step_agents.agent = earlier.agent AND step_agents.step = earlier.step;
DROP INDEX turns_by_first;
DROP TABLE earlier;
UPDATE turns SET has_prompt = 0;
CREATE INDEX step_agents_by_turn ON step_agents (turn);
ALTER TABLE steps ADD COLUMN undone INTEGER NOT NULL DEFAULT 0;

-- Notice. The record is null once the agent has been told.
CREATE TABLE notices (agent TEXT NOT NULL, subject TEXT NOT NULL, record TEXT, PRIMARY KEY (agent, subject)) WITHOUT ROWID;
ALTER TABLE agents DROP COLUMN turn;
ALTER TABLE agents ADD COLUMN ended INTEGER NOT NULL DEFAULT 0;

-- The days on which guard was used, counted from 1970.
CREATE TABLE days (day INTEGER PRIMARY KEY);
INSERT INTO days SELECT DISTINCT time / 86400000000 FROM steps;

-- A call of format 1 has no plan, so one that is open during the upgrade owns nothing. The time is the last there is.
INSERT OR REPLACE INTO late_calls SELECT id, 253402207200000000 FROM calls;
DELETE FROM calls;
