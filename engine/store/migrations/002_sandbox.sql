-- Worktrees become private clones, which are known by their snapshots.

-- It is still a linked git worktree, and is converted before its next use.
ALTER TABLE worktrees ADD COLUMN is_linked INTEGER NOT NULL DEFAULT 0;
-- `new`, `set_up` or `ready`.
ALTER TABLE worktrees ADD COLUMN stage TEXT NOT NULL DEFAULT 'new';
-- The commits that it started from. Null before it is created, and after it is removed.
ALTER TABLE worktrees ADD COLUMN start TEXT;
ALTER TABLE worktrees ADD COLUMN snapshot TEXT;
-- What the guardrails read: the changed paths, or why they are not known.
ALTER TABLE worktrees ADD COLUMN changes TEXT;
-- The runner that used it last, whose sandbox also confines its snapshots.
ALTER TABLE worktrees ADD COLUMN runner TEXT NOT NULL DEFAULT 'claude';
ALTER TABLE worktrees ADD COLUMN has_had_agent INTEGER NOT NULL DEFAULT 0;
-- For a project's own folder: a `.git` in it may be an agent's, and is not to be trusted.
ALTER TABLE worktrees ADD COLUMN stays_plain INTEGER NOT NULL DEFAULT 0;

UPDATE worktrees SET is_linked = branch IS NOT NULL, stage = iif(is_set_up, 'ready', 'new');
UPDATE worktrees SET runner = coalesce(last.runner, 'claude'), has_had_agent = 1
FROM (SELECT worktree, max(id), setup ->> 'runner' AS runner FROM tasks GROUP BY worktree) AS last
WHERE last.worktree = worktrees.id;
ALTER TABLE worktrees DROP COLUMN is_set_up;

-- Its conversation is in its sandbox's home, and not in the user's.
ALTER TABLE tasks ADD COLUMN is_sandboxed INTEGER NOT NULL DEFAULT 0;
-- The hosts that the user has allowed for this task.
ALTER TABLE tasks ADD COLUMN hosts TEXT NOT NULL DEFAULT '[]';
-- Answers that reach its agent once the task has a slot again.
ALTER TABLE tasks ADD COLUMN answers TEXT;
ALTER TABLE prompts ADD COLUMN hosts TEXT NOT NULL DEFAULT '[]';

-- Why the sandbox cannot start, while it cannot.
ALTER TABLE home ADD COLUMN sandbox_problem TEXT;
