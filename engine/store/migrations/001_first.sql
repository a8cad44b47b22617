-- Times are milliseconds since the Unix epoch. Ids that people see are never used twice.

-- `extension_format` is how many of the extension's migrations have run.
CREATE TABLE home (id TEXT NOT NULL, extension_format INTEGER NOT NULL DEFAULT 0) STRICT;
INSERT INTO home (id) VALUES (lower(hex(randomblob(8))));

-- Rules --------------------------------------------------------------------------------------

-- A removed rule keeps its row, so that its history stays and its version numbers go on.
CREATE TABLE rules (
    seq        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    version    INTEGER NOT NULL,
    enabled    INTEGER NOT NULL DEFAULT 0,
    removed    INTEGER NOT NULL DEFAULT 0,
    off_reason TEXT,
    -- The file in the home's rules/ that holds it.
    file       TEXT,
    created    INTEGER NOT NULL
) STRICT;

CREATE TABLE rule_versions (
    rule     TEXT NOT NULL,
    version  INTEGER NOT NULL,
    document TEXT NOT NULL,
    author   TEXT NOT NULL,
    -- The task whose agent wrote it.
    task     INTEGER,
    created  INTEGER NOT NULL,
    PRIMARY KEY (rule, version)
) STRICT;

-- A revision begins whenever a rule goes on or off, or the switches or "me" change.
CREATE TABLE revisions (id INTEGER PRIMARY KEY, switches TEXT NOT NULL) STRICT;

-- Which version of a rule was on, from one revision up to but not including another.
CREATE TABLE rule_spans (
    rule    TEXT NOT NULL,
    begins  INTEGER NOT NULL,
    ends    INTEGER,
    version INTEGER NOT NULL,
    PRIMARY KEY (rule, begins)
) STRICT, WITHOUT ROWID;

CREATE TABLE schedules (
    rule    TEXT PRIMARY KEY,
    -- The schedule and zone that `due` was worked out for.
    setting TEXT NOT NULL,
    due     INTEGER,
    -- The last time that was missed and, without `catch_up`, not made up.
    missed  INTEGER
) STRICT, WITHOUT ROWID;
CREATE INDEX schedules_by_due ON schedules (due);

-- Events and runs ----------------------------------------------------------------------------

CREATE TABLE events (
    seq      INTEGER PRIMARY KEY,
    source   TEXT NOT NULL,
    id       TEXT NOT NULL,
    type     TEXT NOT NULL,
    subject  TEXT,
    time     INTEGER NOT NULL,
    received INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    data     TEXT NOT NULL,
    UNIQUE (source, id)
) STRICT;
CREATE INDEX events_by_type ON events (type);
CREATE INDEX events_by_source ON events (source);

CREATE TABLE runs (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    rule     TEXT NOT NULL,
    version  INTEGER NOT NULL,
    -- Null for a dry run, whose event may be made up.
    event    INTEGER,
    parent   INTEGER,
    outcome  TEXT NOT NULL,
    reason   TEXT,
    message  TEXT,
    created  INTEGER NOT NULL,
    started  INTEGER,
    ended    INTEGER,
    -- The open Inbox item, or the hold, that it waits in.
    item     INTEGER,
    hold     INTEGER,
    worktree INTEGER,
    -- Tasks that it may still start.
    reserved INTEGER NOT NULL DEFAULT 0,
    -- What it had cost when a person let it go on past its cap.
    excused_usd REAL NOT NULL DEFAULT 0,
    -- The changed paths that a guardrail last stopped it at.
    questioned TEXT,
    -- When its step, which waits for something outside, looks again.
    resumes  INTEGER,
    progress TEXT NOT NULL DEFAULT '{}'
) STRICT;
-- An event runs a rule at most once. An accepted proposal is the child of that run.
CREATE UNIQUE INDEX runs_once ON runs (event, rule) WHERE parent IS NULL;
CREATE INDEX runs_accepted ON runs (event) WHERE parent IS NOT NULL;
CREATE INDEX runs_by_rule ON runs (rule);
CREATE INDEX runs_by_outcome ON runs (outcome);
CREATE INDEX runs_by_rule_and_outcome ON runs (rule, outcome);
CREATE INDEX runs_by_item ON runs (item) WHERE item IS NOT NULL;
CREATE INDEX runs_by_hold ON runs (hold) WHERE hold IS NOT NULL;
CREATE INDEX runs_resuming ON runs (resumes) WHERE resumes IS NOT NULL;
CREATE INDEX runs_unfinished ON runs (rule) WHERE outcome IN ('running', 'waiting');

-- What dedupe, throttles and the loop guard remember.
CREATE TABLE marks (
    id      INTEGER PRIMARY KEY,
    rule    TEXT NOT NULL,
    kind    TEXT NOT NULL,
    key     TEXT NOT NULL,
    made    INTEGER NOT NULL,
    expires INTEGER NOT NULL
) STRICT;
CREATE INDEX marks_by_key ON marks (rule, kind, key, made);

-- Runs that go before the gate again: when a debounce ends, or when a block may have lifted.
CREATE TABLE holds (
    id    INTEGER PRIMARY KEY,
    rule  TEXT NOT NULL,
    kind  TEXT NOT NULL,
    key   TEXT NOT NULL,
    first INTEGER NOT NULL,
    due   INTEGER,
    UNIQUE (rule, kind, key)
) STRICT;
CREATE INDEX holds_by_due ON holds (due);

-- Tasks --------------------------------------------------------------------------------------

CREATE TABLE worktrees (
    id         INTEGER PRIMARY KEY,
    project    TEXT NOT NULL,
    repository TEXT NOT NULL,
    folder     TEXT NOT NULL,
    -- Null for the project's own folder, where that is no git repository.
    branch     TEXT,
    -- The rule named the branch, so it is not ours to delete.
    named      INTEGER NOT NULL,
    is_set_up  INTEGER NOT NULL DEFAULT 0,
    -- Its work is known to have been merged.
    has_landed INTEGER NOT NULL DEFAULT 0,
    -- The changed paths that a person has let pass.
    excused    TEXT NOT NULL DEFAULT '[]',
    tidy_due   INTEGER NOT NULL DEFAULT 0,
    -- When to look whether its work has been merged.
    sweep_due  INTEGER
) STRICT;
CREATE INDEX worktrees_by_branch ON worktrees (project, branch);
CREATE INDEX worktrees_to_sweep ON worktrees (sweep_due) WHERE sweep_due IS NOT NULL;

-- The person's answer to the commands of a project's .nightdesk.toml, as they were then.
CREATE TABLE repository_commands (
    project TEXT PRIMARY KEY,
    digest  TEXT NOT NULL,
    allowed INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE tasks (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    title        TEXT NOT NULL,
    state        TEXT NOT NULL,
    -- An adviser has a purpose, and neither a project nor a worktree.
    purpose      TEXT,
    project      TEXT,
    rule         TEXT NOT NULL,
    run          INTEGER NOT NULL,
    worktree     INTEGER,
    dedupe_key   TEXT,
    ticket       TEXT,
    session      TEXT NOT NULL,
    -- What its rule said of the agent when it started.
    setup        TEXT NOT NULL,
    last_message TEXT,
    message      TEXT,
    turns        INTEGER NOT NULL DEFAULT 0,
    account      TEXT,
    -- The address of the pull request that was opened from its branch.
    pull         TEXT,
    -- A request of this turn has gone unanswered, so nobody is there.
    unattended   INTEGER NOT NULL DEFAULT 0,
    -- Until when a person has it in a terminal.
    attached     INTEGER,
    created      INTEGER NOT NULL,
    updated      INTEGER NOT NULL
) STRICT;
CREATE INDEX tasks_by_created ON tasks (created);
CREATE INDEX tasks_by_run ON tasks (run);
CREATE INDEX tasks_by_state ON tasks (state, updated);
CREATE INDEX tasks_attached ON tasks (attached) WHERE attached IS NOT NULL;
CREATE INDEX tasks_open ON tasks (project, dedupe_key) WHERE state != 'closed';

-- A task's first prompt and its follow-ups. Each is one turn.
CREATE TABLE prompts (
    id        INTEGER PRIMARY KEY,
    task      INTEGER NOT NULL,
    text      TEXT NOT NULL,
    state     TEXT NOT NULL,
    -- The step that sent it, unless a person did.
    rule      TEXT,
    run       INTEGER,
    step      INTEGER,
    allow     TEXT NOT NULL,
    by_hand   INTEGER NOT NULL,
    -- The agent has taken it at least once.
    delivered INTEGER NOT NULL DEFAULT 0,
    -- An earlier turn on it was cut short.
    resumes   INTEGER NOT NULL DEFAULT 0,
    crashes   INTEGER NOT NULL DEFAULT 0,
    -- How long the agent has worked on it, since a person last let it go on.
    worked    INTEGER NOT NULL DEFAULT 0,
    -- The prompt that brings the task the same Slack post. If that is delivered, this is not.
    repeats   INTEGER
) STRICT;
CREATE INDEX prompts_by_task ON prompts (task);
CREATE INDEX prompts_by_run ON prompts (run);
CREATE INDEX prompts_unfinished ON prompts (rule) WHERE state IN ('queued', 'sent');

-- What each turn cost. Null if that is not known.
CREATE TABLE spend (
    id       INTEGER PRIMARY KEY,
    time     INTEGER NOT NULL,
    rule     TEXT NOT NULL,
    run      INTEGER,
    step     INTEGER,
    task     INTEGER,
    cost_usd REAL
) STRICT;
CREATE INDEX spend_by_time ON spend (time);
CREATE INDEX spend_by_run ON spend (run);
CREATE INDEX spend_by_task ON spend (task);

CREATE TABLE usage_limits (
    runner  TEXT NOT NULL,
    account TEXT NOT NULL,
    usage   TEXT NOT NULL,
    until   INTEGER NOT NULL,
    PRIMARY KEY (runner, account)
) STRICT, WITHOUT ROWID;

CREATE TABLE transcript (
    id   INTEGER PRIMARY KEY,
    task INTEGER NOT NULL,
    time INTEGER NOT NULL,
    kind TEXT NOT NULL,
    tool TEXT,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX transcript_by_task ON transcript (task);

-- What people see ----------------------------------------------------------------------------

CREATE TABLE items (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    kind          TEXT NOT NULL,
    -- Among open items, what makes a later one the same as this.
    key           TEXT,
    title         TEXT NOT NULL,
    body          TEXT NOT NULL,
    rule          TEXT,
    project       TEXT,
    reason        TEXT,
    count         INTEGER NOT NULL DEFAULT 1,
    -- Rises when it comes to say something else, or loses a run. Gaining one is no new revision.
    revision      INTEGER NOT NULL DEFAULT 1,
    run           INTEGER,
    task          INTEGER,
    detail        TEXT NOT NULL,
    created       INTEGER NOT NULL,
    updated       INTEGER NOT NULL,
    snoozed_until INTEGER,
    resolution    TEXT,
    remark        TEXT
) STRICT;
CREATE UNIQUE INDEX items_by_key ON items (key) WHERE resolution IS NULL AND key IS NOT NULL;
CREATE INDEX items_open ON items (id) WHERE resolution IS NULL;
CREATE INDEX items_open_by_kind ON items (kind) WHERE resolution IS NULL;
CREATE INDEX items_open_by_run ON items (run) WHERE resolution IS NULL;
CREATE INDEX items_by_task ON items (task) WHERE task IS NOT NULL;
CREATE INDEX items_cleared ON items (id) WHERE resolution = 'withdrawn' AND kind = 'proposal';
CREATE INDEX items_snoozed ON items (snoozed_until) WHERE snoozed_until IS NOT NULL;

CREATE TABLE cards (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    title   TEXT NOT NULL,
    note    TEXT NOT NULL,
    lane    TEXT NOT NULL,
    project TEXT,
    author  TEXT,
    rule    TEXT,
    run     INTEGER,
    -- Its place in its lane, lowest first. Until it is moved, that is its id.
    rank    INTEGER,
    task    INTEGER,
    created INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    moved   INTEGER NOT NULL
) STRICT;

CREATE TABLE devices (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    name         TEXT NOT NULL,
    role         TEXT NOT NULL,
    token_sha256 TEXT NOT NULL UNIQUE,
    created      INTEGER NOT NULL,
    last_seen    INTEGER NOT NULL,
    -- Its subscription to pushes, if it has one. The address is in a form of the channel's own.
    push_channel TEXT,
    push_address TEXT,
    push_origin  TEXT,
    push_state   TEXT,
    push_message TEXT,
    push_sent    INTEGER
) STRICT;

CREATE TABLE pushes (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    channel      TEXT,
    device       INTEGER,
    collapse_key TEXT NOT NULL,
    title        TEXT NOT NULL,
    body         TEXT NOT NULL,
    url          TEXT,
    item         INTEGER,
    -- The revision of the item that it shows.
    revision     INTEGER,
    task         INTEGER,
    run          INTEGER,
    state        TEXT NOT NULL,
    message      TEXT,
    attempts     INTEGER NOT NULL DEFAULT 0,
    created      INTEGER NOT NULL,
    next_attempt INTEGER
) STRICT;
CREATE INDEX pushes_pending ON pushes (next_attempt) WHERE state = 'pending';
CREATE INDEX pushes_pending_by_item ON pushes (item) WHERE state = 'pending';
CREATE INDEX pushes_pending_by_lane ON pushes (channel, device, next_attempt) WHERE state = 'pending';

-- What each button of a push does.
CREATE TABLE push_tokens (
    token_sha256 TEXT PRIMARY KEY,
    -- A digest of where it was sent.
    holder       TEXT NOT NULL,
    shown        TEXT NOT NULL,
    button       TEXT NOT NULL,
    expires      INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX push_tokens_by_expiry ON push_tokens (expires);

-- Sources ------------------------------------------------------------------------------------

CREATE TABLE identities (service TEXT PRIMARY KEY, id TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- What a restart must not forget of a tracker that is limited or failing.
CREATE TABLE setbacks (
    tracker       TEXT PRIMARY KEY,
    -- The fingerprint of the address and token that met it.
    connection    TEXT NOT NULL,
    last_success  INTEGER,
    limited_until INTEGER
) STRICT, WITHOUT ROWID;

-- What Slack was told is stored. Each becomes an event once its names are looked up.
CREATE TABLE slack_arrivals (
    id      TEXT NOT NULL UNIQUE,
    -- When it happened, in microseconds.
    place   INTEGER NOT NULL,
    stored  INTEGER NOT NULL,
    arrival TEXT NOT NULL
) STRICT;
CREATE INDEX slack_arrivals_in_order ON slack_arrivals (place);

-- Up to when nothing from Slack is missing. A catch-up reads history from there.
CREATE TABLE slack_progress (account TEXT PRIMARY KEY, whole_until INTEGER NOT NULL) STRICT, WITHOUT ROWID;

-- A poll's id is never used twice, so a listing that began before its rules went off is refused.
CREATE TABLE polls (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    subject         TEXT NOT NULL UNIQUE,
    -- Null until the baseline is taken.
    account         TEXT,
    marks           TEXT NOT NULL DEFAULT '{}',
    -- The revision since which a rule has listened for its comments, while one does.
    comments_wanted INTEGER
) STRICT;

CREATE TABLE seen_tickets (
    poll   INTEGER NOT NULL,
    ticket TEXT NOT NULL,
    state  TEXT NOT NULL,
    PRIMARY KEY (poll, ticket)
) STRICT, WITHOUT ROWID;
