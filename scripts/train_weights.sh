#!/usr/bin/env bash
# Trains the models that are built into postedit.
#
#   scripts/train_weights.sh DATA OUT_DIR [editor] [estimator]
#
# DATA holds MLQE-PE (github.com/sheffieldnlp/mlqe-pe; CC0) as these files:
#   ape/wiki.train.{src,mt,pe}   the English-German post-edits, detokenised with Moses
#   qe/da.PAIR.train.tsv         src, mt and the mean z-score of direct assessment, with a header
#   qe/words.en-de.train.*       src, mt, tags and source_tags, tokenised
# Copy wiki-en-de and multilingual-qe from OUT_DIR into weights/.
set -euo pipefail
data=${1:?name the folder of the data} out=${2:?name a folder for the models}
shift 2
postedit=${POSTEDIT:-target/release/postedit}
mkdir -p "$out"

# Each model is trained in two runs, of which the second goes on from the first.
editor() {
    local wiki=$data/ape/wiki.train
    local common=(train editor --src "$wiki.src" --mt "$wiki.mt" --pe "$wiki.pe" --from en --to de
        --rank 4 --alpha 16 --epochs 2 --learning-rate 0.001 --held-out 700 --beam 1
        --data-name "MLQE-PE's 7,000 English-German post-editing triplets (Fomicheva et al. 2020; CC0), detokenised: Wikipedia sentences, neural drafts and people's post-edits")
    "$postedit" "${common[@]}" --model google-t5/t5-base --dropout 0 -o "$out/first-editor"
    "$postedit" "${common[@]}" --model "$out/first-editor" --dropout 0.1 --average 2 -o "$out/wiki-en-de"
}

estimator() {
    local words=$data/qe/words.en-de.train few=$out/few
    mkdir -p "$few"
    for pair in ne-en si-en; do
        head -n 1501 "$data/qe/da.$pair.train.tsv" >"$few/$pair.tsv"
    done
    local common=(train estimator "$data"/qe/da.{en-de,en-zh,et-en,ro-en}.train.tsv "$few"/*.tsv
        --src "$words.src" --mt "$words.mt" --tags "$words.tags" --source-tags "$words.source_tags" --epochs 1
        --data-name "MLQE-PE (Fomicheva et al. 2020; CC0): people's direct assessments of 7,000 translations each for en-de, en-zh, et-en and ro-en and 1,500 each for ne-en and si-en, and word tags from people's post-edits for en-de")
    "$postedit" "${common[@]}" --learning-rate 0.0005 --evaluate-every 650 -o "$out/first-estimator"
    "$postedit" "${common[@]}" --model "$out/first-estimator" --batch 32 --learning-rate 0.0003 \
        --evaluate-every 1000 -o "$out/multilingual-qe"
}

[ $# -gt 0 ] || set -- editor estimator
for model; do "$model"; done
