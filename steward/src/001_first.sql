-- A row goes when the engine prunes the run, task or item that it belongs to.

CREATE TABLE advice (
    task      INTEGER PRIMARY KEY REFERENCES tasks ON DELETE CASCADE,
    run       INTEGER NOT NULL,
    -- Its proposals could start unasked, so outsiders' text is kept from it until it asks.
    withholds INTEGER NOT NULL,
    -- Of the daemon's tools, in this turn.
    calls     INTEGER NOT NULL DEFAULT 0,
    -- By tool: what was wrong with the last call, until there is a sound one.
    mistakes  TEXT NOT NULL DEFAULT '{}'
) STRICT;

-- Memories that a model wrote after reading outsiders' text, as it wrote them.
CREATE TABLE doubts (
    owner TEXT NOT NULL,
    name  TEXT NOT NULL,
    text  TEXT NOT NULL,
    PRIMARY KEY (owner, name)
) STRICT;

CREATE TABLE proposals (
    item    INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE,
    -- Who sees it again, and may withdraw it: the Steward, a rule, or one quick run.
    owner   TEXT NOT NULL,
    -- The adviser that made it.
    task    INTEGER NOT NULL,
    -- As the model wrote it.
    title   TEXT NOT NULL
) STRICT;
CREATE INDEX proposals_by_owner ON proposals (owner);
CREATE INDEX proposals_by_task ON proposals (task);

-- The Steward --------------------------------------------------------------------------------

CREATE TABLE plans (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    run      INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    step     INTEGER NOT NULL,
    cause    TEXT NOT NULL,
    -- The runs that asked for a plan while this one waited.
    joined   TEXT NOT NULL DEFAULT '[]',
    state    TEXT NOT NULL,
    task     INTEGER,
    briefing TEXT,
    summary  TEXT,
    message  TEXT,
    cards    INTEGER NOT NULL DEFAULT 0,
    created  INTEGER NOT NULL,
    started  INTEGER,
    ended    INTEGER
) STRICT;
CREATE INDEX plans_by_run ON plans (run);
CREATE INDEX plans_by_state ON plans (state);

-- The tasks that a plan said need the person.
CREATE TABLE flags (
    item INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE,
    task INTEGER NOT NULL,
    plan INTEGER NOT NULL
) STRICT;

CREATE TABLE supervisions (
    id      INTEGER PRIMARY KEY,
    run     INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    -- The task that is looked at, and the item with its result.
    task    INTEGER NOT NULL,
    item    INTEGER NOT NULL,
    state   TEXT NOT NULL,
    adviser INTEGER,
    -- 'reply' or 'hand_over', once it has chosen.
    verdict TEXT
) STRICT;
CREATE INDEX supervisions_by_run ON supervisions (run);
CREATE INDEX supervisions_by_task ON supervisions (task);

-- Playbooks ----------------------------------------------------------------------------------

CREATE TABLE reports (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    run         INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    step        INTEGER NOT NULL,
    rule        TEXT NOT NULL,
    owner       TEXT NOT NULL,
    task        INTEGER NOT NULL UNIQUE,
    state       TEXT NOT NULL,
    projects    TEXT NOT NULL,
    dropped     TEXT NOT NULL,
    title       TEXT NOT NULL,
    blocks      TEXT NOT NULL DEFAULT '[]',
    -- The prompt in whose turn the blocks were handed in.
    reported_in INTEGER,
    message     TEXT,
    -- The newest Inbox item that tells of it.
    item        INTEGER,
    created     INTEGER NOT NULL,
    ended       INTEGER
) STRICT;
CREATE INDEX reports_by_run ON reports (run);
CREATE INDEX reports_by_rule ON reports (rule);
CREATE INDEX reports_by_owner ON reports (owner);

CREATE TABLE feedback (
    id         INTEGER PRIMARY KEY,
    report     INTEGER NOT NULL REFERENCES reports ON DELETE CASCADE,
    prompt     INTEGER NOT NULL,
    note       TEXT NOT NULL,
    may_remove INTEGER NOT NULL,
    time       INTEGER NOT NULL
) STRICT;
CREATE INDEX feedback_by_report ON feedback (report);

CREATE TABLE drafts (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    run          INTEGER NOT NULL UNIQUE REFERENCES runs ON DELETE CASCADE,
    task         INTEGER NOT NULL,
    state        TEXT NOT NULL,
    rule         TEXT,
    instructions TEXT,
    notes        TEXT NOT NULL DEFAULT '[]',
    message      TEXT
) STRICT;

-- Review panels ------------------------------------------------------------------------------

CREATE TABLE reviews (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    run     INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    step    INTEGER NOT NULL,
    state   TEXT NOT NULL,
    topic   TEXT NOT NULL,
    mode    TEXT NOT NULL,
    round   INTEGER NOT NULL DEFAULT 1,
    item    INTEGER,
    rulings TEXT NOT NULL DEFAULT '[]',
    message TEXT,
    created INTEGER NOT NULL
) STRICT;
CREATE INDEX reviews_by_run ON reviews (run);

CREATE TABLE reviewers (
    id           INTEGER PRIMARY KEY,
    review       INTEGER NOT NULL REFERENCES reviews ON DELETE CASCADE,
    round        INTEGER NOT NULL,
    name         TEXT NOT NULL,
    role         TEXT NOT NULL,
    runner       TEXT NOT NULL,
    state        TEXT NOT NULL,
    task         INTEGER,
    -- What it handed in, and its last message.
    opinion      TEXT,
    last_message TEXT,
    message      TEXT,
    unreadable   INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX reviewers_by_review ON reviewers (review);
CREATE INDEX reviewers_by_task ON reviewers (task);
