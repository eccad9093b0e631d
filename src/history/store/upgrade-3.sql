-- From format 2 to format 3.

-- Snapshot, and its Manifest, compressed with zstd. `kind` and `time` say when it goes.
CREATE TABLE snapshots (
    id TEXT PRIMARY KEY, kind TEXT NOT NULL, time INTEGER NOT NULL, record TEXT NOT NULL, manifest BLOB NOT NULL
);
-- How many snapshots and indexes hold a content. It stays while any does.
ALTER TABLE contents ADD COLUMN pins INTEGER NOT NULL DEFAULT 0;
CREATE INDEX pinned_contents ON contents (pins) WHERE pins > 0;
CREATE INDEX steps_that_unstage ON steps (id) WHERE record ->> 'unstaged' NOT NULL;
