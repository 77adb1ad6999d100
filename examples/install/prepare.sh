#!/bin/sh
# Makes FOLDER, with a git repository of the tiny library and benchmark, and a config for them.
set -eu
folder=${1:?usage: prepare.sh FOLDER}
here=$(dirname -- "$0")
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE

mkdir -- "$folder" "$folder/repository"
cp -- "$here/stack.json" "$folder"
cp -R -- "$here/library" "$here/benchmark" "$folder/repository"

in_repository() {
    git -C "$folder/repository" -c user.name=example -c user.email=example@localhost \
        -c commit.gpgSign=false -c tag.gpgSign=false "$@"
}
in_repository init --quiet
in_repository add .
in_repository commit --quiet --message "Add a tiny collective library and its benchmark"
in_repository tag v1
echo "Next: inferprof coll install $folder/stack.json"
