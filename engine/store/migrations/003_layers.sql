-- Stored state becomes tagged enums, and the queues get indexes that keep their cost linear.

-- How a run came to be, as JSON with a `type`. Null for a run that an event started.
ALTER TABLE runs ADD COLUMN origin TEXT;
UPDATE runs SET
    origin = CASE
        WHEN progress ->> 'rung' NOT NULL
            THEN json_object('type', 'adviser_proposal', 'autonomy', progress ->> 'rung')
        WHEN progress ->> 'proposal' NOT NULL
            THEN json_object('type', 'rule_proposal', 'step', progress ->> 'proposal')
        ELSE json_object('type', 'dry_run', 'newest_event', progress -> 'tried')
    END,
    progress = json_remove(progress, '$.rung', '$.proposal', '$.tried')
WHERE iif(json_valid(progress),
    coalesce(progress ->> 'rung', progress ->> 'proposal', progress ->> 'tried') NOT NULL, 0);

UPDATE items SET detail = CASE
    WHEN detail ->> 'deed' NOT NULL THEN json_object('type', 'extension', 'data',
        json_object('type', 'proposal', 'facts', detail -> 'proposal', 'action', detail -> 'deed',
                    'report', detail -> 'report'))
    WHEN kind = 'report' THEN json_object('type', 'extension', 'data',
        json_object('type', 'report', 'report', detail -> 'report'))
    WHEN kind = 'review' THEN json_object('type', 'extension', 'data',
        json_object('type', 'review', 'review', detail -> 'review'))
    ELSE json_set(detail, '$.type', CASE
        WHEN kind = 'rule' THEN 'rule_version'
        WHEN kind = 'proposal' THEN 'proposed_steps'
        WHEN kind = 'blocked' THEN 'blocked_runs'
        WHEN kind = 'failed' THEN iif(detail ->> 'prompt' IS NULL, 'failed_runs', 'failed_turn')
        WHEN detail ->> 'request' NOT NULL THEN 'agent_request'
        WHEN detail ->> 'host' NOT NULL THEN 'refused_host'
        WHEN detail ->> 'commands' NOT NULL THEN 'repository_commands'
        ELSE kind
    END)
END
WHERE json_valid(detail);

-- Reviewers are several advisers on one step.
UPDATE tasks SET setup = json_set(setup, '$.advice.shares_step', json('true'))
WHERE purpose = 'review' AND json_valid(setup);

-- The chat message that a prompt brings to its task, so that two rules deliver it once.
ALTER TABLE prompts ADD COLUMN message_key TEXT;
UPDATE prompts SET message_key = (
    SELECT (data ->> 'channel') || ' ' || (data ->> 'ts')
    FROM runs CROSS JOIN events ON seq = runs.event
    WHERE runs.id = prompts.run AND source != 'run-now' AND json_valid(data)
      AND type IN ('slack.message', 'slack.mention', 'slack.dm'));

-- Queued tasks with the same value wait for the same things. It is set again at each start.
ALTER TABLE tasks ADD COLUMN queue TEXT NOT NULL DEFAULT '';
CREATE INDEX tasks_queued ON tasks (queue, updated, id) WHERE state = 'queued';
CREATE INDEX tasks_by_worktree ON tasks (worktree, state) WHERE worktree IS NOT NULL;
CREATE INDEX runs_by_worktree ON runs (worktree, outcome) WHERE worktree IS NOT NULL;
CREATE INDEX runs_reserving ON runs (reserved) WHERE reserved > 0;

-- The hold's runs may be able to start once a task ends or its result has been read.
ALTER TABLE holds ADD COLUMN waits_for_tasks INTEGER NOT NULL DEFAULT 0;
UPDATE holds SET waits_for_tasks = 1 WHERE kind = 'lift';
CREATE INDEX holds_waiting_for_tasks ON holds (id) WHERE waits_for_tasks;
DROP INDEX holds_by_due;
CREATE INDEX holds_by_due ON holds (due, rule, kind, key);
