# Takes a snapshot of the worktree in the current folder, whose work started at $BASE. It writes to
# $OUTPUT: `commits` (HEAD, then HEAD with the uncommitted files), `pack`, `nested` and `others`.
set -eu
export GIT_NO_REPLACE_OBJECTS=1 GIT_OPTIONAL_LOCKS=0 GIT_NO_LAZY_FETCH=1
list=$OUTPUT/list

git() {
    command git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c core.safecrlf=false \
        -c "lfs.storage=$PWD/.git/lfs" "$@"
}

# These two are all that is asked of the agent's own repository.
head=$(git --git-dir=.git rev-parse --verify 'HEAD^{commit}')
git --git-dir=.git rev-list --max-count=1 --branches '--glob=refs/stash*' \
    --not "$head" "$BASE" --remotes -- >"$OUTPUT/others"

# The rest uses the daemon's settings and index, so nothing that an agent sets can hide a file.
export GIT_DIR="$MIRROR/template" GIT_WORK_TREE="$PWD" GIT_OBJECT_DIRECTORY="$PWD/.git/objects"
export GIT_INDEX_FILE="$OUTPUT/index"
rm -f "$GIT_INDEX_FILE.lock"
git read-tree --reset "$head"

if [ "$(git config --type=bool core.sparseCheckout || true)" = true ]; then
    # This tells a deleted file from one that the sparse checkout leaves out.
    git add --update
else
    git diff-files -z --name-only --ignore-submodules=dirty --diff-filter=D >"$list"
    git update-index -z --force-remove --stdin <"$list"
fi
git diff-files -z --name-only --ignore-submodules=dirty --diff-filter=d >"$list"
git ls-files -z --others --exclude-standard >>"$list"
git update-index -z --add --remove --replace --stdin <"$list"

tree=$(git write-tree --missing-ok)
work=$head
if [ "$tree" != "$(git rev-parse "$head^{tree}")" ]; then
    # With a fixed author and time, the same files give the same commit.
    export GIT_AUTHOR_NAME=Nightdesk GIT_AUTHOR_EMAIL= GIT_AUTHOR_DATE='@0 +0000'
    export GIT_COMMITTER_NAME=Nightdesk GIT_COMMITTER_EMAIL= GIT_COMMITTER_DATE='@0 +0000'
    work=$(git commit-tree --no-gpg-sign -p "$head" -m 'Uncommitted changes' "$tree")
fi
printf '%s\n^%s\n' "$work" "$BASE" |
    git pack-objects --quiet --revs --local --missing=allow-any --stdout >"$OUTPUT/pack"

# What still differs now is inside other repositories.
git diff-files -z --name-only --ignore-submodules=none --diff-filter=M >"$OUTPUT/nested"
git ls-files -z --others --exclude-standard >>"$OUTPUT/nested"
echo "$head $work" >"$OUTPUT/commits"
