#!/usr/bin/env bash
# Trains the published systems on a fixed budget, and prints the rows of docs/quality.md.
#
#   benches/quality.sh OUT_DIR editors [ARCH...]       every editor, for one epoch of it.train
#   benches/quality.sh OUT_DIR context [ARCH...]       context models, beside the stock model
#   benches/quality.sh OUT_DIR adversarial [OBJECTIVE...]
#   benches/quality.sh OUT_DIR estimators              architectures, many pairs and transfer
#   benches/quality.sh OUT_DIR built-in                the built-in editor and estimator
#   benches/quality.sh OUT_DIR steering                the estimator at the editor's side
#
# A model that is already in OUT_DIR is not trained again, and an interrupted one resumes.
set -euo pipefail
out=${1:?name a folder for the models} step=${2:?name a step}
shift 2
mkdir -p "$out"
postedit=${POSTEDIT:-target/release/postedit}
data=${DATA:-../shared/data}
t5=${T5:-google-t5/t5-small}
encoder=${ENCODER:-sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2}

# train NAME KIND OPTION...
train() { [ -d "$out/$1" ] || "$postedit" train "${@:2}" -o "$out/$1" >&2; }
# Prints a Python format string, filled from the JSON on standard input.
show() { python3 -c 'import json, sys; print(sys.argv[1].format(**json.load(sys.stdin)), end="")' "$1"; }

# edited SET OPTION...: the cells for TER, its change, the segments improved and harmed, and speed.
edited() {
    local set=$data/ape/$1
    "$postedit" edit --src "$set.src" --mt "$set.mt" --from en --to de "${@:2}" -o "$out/edited" 2>"$out/edit.log"
    "$postedit" score --hyp "$out/edited" --ref "$set.pe" --baseline "$set.mt" -m ter \
        --ter-case-sensitive --ter-normalized --json >"$out/score.json"
    show '{ter[score]:.2f} | {ter[baseline][difference]:+.2f} ({ter[baseline][confidence][low]:+.2f} to {ter[baseline][confidence][high]:+.2f}) | {ter[baseline][improved]} / {ter[baseline][harmed]}' <"$out/score.json"
    echo " | $(grep -o '[0-9.]* s on' "$out/edit.log" | tail -n 1 | cut -d ' ' -f 1) |"
}

# agreement PAIR METRIC OPTION...
agreement() {
    local set=$data/qe/da.$1.dev.tsv
    "$postedit" estimate "$set" "${@:3}" >"$out/scores" 2>"$out/estimate.log"
    "$postedit" score --hyp "$out/scores" --ref "$set" -m "$2" --json | show " {$2[score]:.3f} |"
}

# correlations NAME PAIRS OPTION...
correlations() {
    echo -n "| $1 |"
    for pair in $2; do agreement "$pair" pearson "${@:3}"; done
    echo
}

editors() {
    local it=$data/ape/it.train
    [ $# -gt 0 ] || set -- transformer phrase dual-{shared,separate} joint-{single,parallel,source-first,source-last,combined} edit-script bert
    "$postedit" score --hyp "$data/ape/it.dev.mt" --ref "$data/ape/it.dev.pe" -m ter \
        --ter-case-sensitive --ter-normalized --json | show '| Do nothing | {ter[score]:.2f} |'
    echo
    for arch; do
        local budget=(--epochs 1 --dropout 0 --beam 1 --held-out 300 --model "$t5")
        [ "$arch" != bert ] || budget=(--epochs 1 --dropout 0 --beam 1 --held-out 300 --learning-rate 0.0005)
        [ "$arch" != phrase ] || budget=()
        train "$arch" editor --src "$it.src" --mt "$it.mt" --pe "$it.pe" --from en --to de --arch "$arch" "${budget[@]}"
        echo -n "| \`$arch\` | " && edited it.dev --model "$out/$arch"
    done
}

# in_context NAME MODEL SENTENCES
in_context() {
    local model=(--from en --to fr --model "$2" --context "$3")
    echo -n "| $1 |"
    for set in anaphora lexical-choice; do
        "$postedit" contrast "$data/context/$set.json" "${model[@]}" --json | show ' {accuracy:.1f} |'
    done
    "$postedit" translate "$out/diabla.en" "${model[@]}" --beam 1 -o "$out/translated" 2>/dev/null
    "$postedit" score --hyp "$out/translated" --ref "$out/diabla.fr" -m bleu --json | show ' {bleu[score]:.2f} |'
    echo
}

context() {
    local scat=$data/context/scat.train
    [ $# -gt 0 ] || set -- 2-to-{1,2} {s,t}-{concat,gate,hier} s-hier-to-2 s-t-hier-to-2
    for side in en fr; do
        # A blank line parts the dialogues.
        head -n "${LINES_OF_DIALOGUE:-1000}" "$data/context/diabla.$side" |
            awk -v ids="$data/context/diabla.doc" '{ getline id <ids } NR > 1 && id != last { print "" } { last = id; print }' >"$out/diabla.$side"
    done
    in_context 'Stock, no context' "$t5" 0
    in_context 'Stock, `--context 1`' "$t5" 1
    for arch; do
        train "$arch" translator --src "$scat.en" --ref "$scat.fr" --context "$scat.context.en" "$scat.context.fr" \
            --from en --to fr --model "$t5" --arch "$arch" --epochs 1 --dropout 0 --held-out 200 --learning-rate 0.0005
        in_context "\`$arch\`" "$out/$arch" 1
    done
}

# bleu MODEL
bleu() {
    "$postedit" translate "$out/news.en" --from en --to de --model "$1" --beam 1 -o "$out/translated" 2>/dev/null
    "$postedit" score --hyp "$out/translated" --ref "$out/news.de" -m bleu --json | show ' {bleu[score]:.2f} |'
}

adversarial() {
    local older=$data/mt/news2009-13.en-de
    [ $# -gt 0 ] || set -- gan lsgan wgan
    for side in en de; do head -n 1000 "$data/mt/newstest2014.en-de.$side" >"$out/news.$side"; done
    echo "| Before |$(bleu "$t5")"
    for objective; do
        train "$objective" adversarial --src "$older.en" --ref "$older.de" --from en --to de --model "$t5" \
            --discriminator "$encoder" --objective "$objective" --pretrain-steps 64 --max-steps 48 --held-out 200
        echo "| $objective |$(bleu "$out/$objective")$(agreement en-de kendall --model "$out/$objective-discriminator")"
    done
}

estimators() {
    local budget=(--epochs 1 --held-out 200 --learning-rate 0.001)
    for pair in en-de ro-en; do
        for arch in mono siamese; do
            train "$arch-$pair" estimator "$data/qe/da.$pair.train.tsv" --arch $arch --model "$encoder" "${budget[@]}"
            correlations "$arch on $pair" $pair --model "$out/$arch-$pair"
        done
    done
    correlations training-free en-de --model "$t5" --from en --to de
    echo "| Kendall of training-free and mono on en-de |$(agreement en-de kendall --model "$t5" --from en --to de)$(agreement en-de kendall --model "$out/mono-en-de")"
    train many estimator "$data"/qe/da.{en-de,et-en,ro-en}.train.tsv --model "$encoder" "${budget[@]}"
    correlations 'mono on three pairs' 'en-de ro-en si-en' --model "$out/many"
    for count in 100 1000; do
        head -n $((count + 1)) "$data/qe/da.si-en.train.tsv" >"$out/si-en.tsv"
        train "alone-$count" estimator "$out/si-en.tsv" --model "$encoder" --epochs 3 --learning-rate 0.001
        train "transfer-$count" estimator "$out/si-en.tsv" --model "$out/many" --epochs 3 --learning-rate 0.001
        correlations "si-en from $count alone" si-en --model "$out/alone-$count"
        correlations "si-en from $count by transfer" si-en --model "$out/transfer-$count"
    done
}

built-in() {
    local words=$data/qe/words.en-de.dev
    for set in wiki.dev ted.dev; do echo -n "| $set | " && edited $set; done
    correlations 'Pearson' 'ro-en et-en en-zh en-de ne-en si-en'
    echo "| Kendall on en-de |$(agreement en-de kendall)"
    "$postedit" estimate --src "$words.src" --mt "$words.mt" --tags --tokenized >"$out/tags"
    "$postedit" score --hyp "$out/tags" --ref "$words.tags"
}

steering() {
    echo -n '| none | ' && edited wiki.dev
    for way in activator guidance selector edit-selector; do
        echo -n "| \`$way\` | " && edited wiki.dev --steer $way
    done
}

"$step" "$@"
