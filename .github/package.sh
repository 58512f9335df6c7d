#!/usr/bin/env bash
# package.sh BINARY PLATFORM FOLDER, from the repository's root: tries the binary on a tiny model,
# then packs it with its manual and completions into an archive in FOLDER.
set -euo pipefail
binary=$1 platform=$2
mkdir -p "$3"
folder=$(cd "$3" && pwd)
[[ $platform == windows-* ]] && binary+=.exe

lines=$("$binary" edit --src examples/notes.en --mt examples/notes.de --device cpu \
    --model tests/fixtures/models/t5-editor | wc -l)
[[ $lines -eq $(wc -l < examples/notes.de) ]]

version=$("$binary" --version)
name="postedit-${version##* }-$platform"
stage=$(mktemp -d)
trap 'rm -r "$stage"' EXIT
mkdir -p "$stage/$name/completions"
cp -R "$binary" README.md LICENSE CHANGELOG.md docs "$stage/$name"
for script in bash:postedit.bash zsh:_postedit fish:postedit.fish powershell:postedit.ps1; do
    "$binary" completions "${script%:*}" > "$stage/$name/completions/${script#*:}"
done

if [[ $platform == windows-* ]]; then
    (cd "$stage" && 7z a "$folder/$name.zip" "$name")
else
    tar -czf "$folder/$name.tar.gz" -C "$stage" "$name"
fi
