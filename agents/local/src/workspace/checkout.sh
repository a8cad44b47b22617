# Fills the worktree in the current folder with $COMMIT, on the branch $BRANCH.
set -eu

git() { command git -c core.hooksPath=/dev/null -c advice.detachedHead=false "$@"; }

# Gives the folder $1 a repository from the mirror $2, unless it has one.
init() {
    mkdir -p -- "$1"
    if [ ! -e "$1/.git" ]; then
        rm -rf -- "$1/.git.partial"
        cp -RP -- "$2/template" "$1/.git.partial"
        mv -- "$1/.git.partial" "$1/.git"
    fi
    # No agent has worked here yet, so a lock is left from a checkout that was cut short.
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
