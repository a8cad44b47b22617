# Checks out $COMMIT in the worktree in the current folder, on the branch $BRANCH.
set -eu

git() { command git -c core.hooksPath=/dev/null -c advice.detachedHead=false "$@"; }

# Creates a repository in the folder $1 from the mirror $2, unless one exists.
init() {
    mkdir -p -- "$1"
    if [ ! -e "$1/.git" ]; then
        rm -rf -- "$1/.git.partial"
        cp -RP -- "$2/template" "$1/.git.partial"
        mv -- "$1/.git.partial" "$1/.git"
    fi
    # No agent has worked here yet, so any lock is left over from an interrupted checkout.
    rm -f -- "$1/.git/index.lock"
}

init . "$MIRROR"
git checkout --quiet --force -B "$BRANCH" "$COMMIT" --

while read -r commit mirror path; do
    init "./$path" "$MIRROR/modules/$mirror"
    git -C "./$path" checkout --quiet --force --detach "$commit" --
    git -C "./$path/.." submodule --quiet init -- "${path##*/}"
done <"$MIRROR/submodules"

# With this, the first snapshot need not read every file again.
cp -p .git/index "$OUTPUT/index"
