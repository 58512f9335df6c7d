#!/usr/bin/env bash
# Checks and times everything on a GPU, and saves one log for each step.
#
#   benches/gpu.sh OUT_DIR [STEP...]
#
# Without steps it runs them all. A step that fails or runs out of time does not stop the others.
# The peers need an NVIDIA card and the packages that compare.py lists.
set -uo pipefail
cd "$(dirname "$0")/.."
out=${1:?name a folder for the results}
shift
mkdir -p "$out"

postedit=${POSTEDIT:-target/release/postedit}
data=${DATA:-../shared/data}
small=${T5_SMALL:-google-t5/t5-small}
base=${T5_BASE:-google-t5/t5-base}
limit=${STEP_SECONDS:-300}
news=$data/mt/newstest2014.en-de
[ -x "$postedit" ] || cargo build --release || exit 1

# CTranslate2's wheel loads cuBLAS 12 and checks its version. Where there is only 13, give it that.
cublas=$(find /usr/local/cuda*/ /usr/lib "$(python3 -c 'import site; print(site.getsitepackages()[0])')" \
    -name 'libcublas.so.1[23]' 2>/dev/null | awk '/12$/ { old = $0 } { any = $0 } END { print old ? old : any }')
if [[ $cublas == *.13 ]]; then
    echo 'int cublasGetProperty(int kind, int *value) { *value = kind == 0 ? 12 : 0; return 0; }' |
        cc -shared -fPIC -x c - -x none -Wl,--no-as-needed "$cublas" -o "$out/libcublas.so.12"
fi
LD_LIBRARY_PATH="$(realpath "$out"):$(dirname "${cublas:-/usr/lib/none}")${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export LD_LIBRARY_PATH

compare() { python3 benches/compare.py "$@" --postedit "$postedit"; }
timed() { "$postedit" bench translate "$@" --from en --device gpu; }

check() { "$postedit" devices && "$postedit" devices --check; }
kernels() { "$postedit" bench kernels --json --roofline "$out/roofline.svg" >"$out/kernels.json"; }
products() { compare products; }
profile() { timed "$news.en" --to de --model "$small" --raw --profile "$out/trace.json"; }
small() { compare translate --src "$news.en" --ref "$news.de" --model "$small"; }
base() { compare translate --src "$news.en" --ref "$news.de" --model "$base"; }
edit() {
    local wiki=$data/ape/wiki.dev
    compare edit --src "$wiki.src" --mt "$wiki.mt" --ref "$wiki.pe" --model weights/wiki-en-de
}
opus() { compare shapes --src "$news.en" --shape opus-mt --skip-transformers; }
nllb() { compare shapes --src "$news.en" --shape nllb-600m --lines 1000 --skip-transformers; }

learning() {
    local it=$data/ape/it.train wiki=$data/ape/wiki.train
    python3 benches/learning.py train --src "$it.src" --mt "$it.mt" --pe "$it.pe" --model "$base" --steps 30 --postedit "$postedit"
    python3 benches/learning.py estimate --src "$wiki.src" --mt "$wiki.mt" --lines 7000 --postedit "$postedit"
}

# An editor from t5-base with the default settings. Run it again to resume.
train() {
    local it=$data/ape/it
    [ -d "$out/it-en-de" ] || "$postedit" train editor --src "$it.train.src" --mt "$it.train.mt" \
        --pe "$it.train.pe" --from en --to de --model "$base" -o "$out/it-en-de"
    "$postedit" edit --src "$it.dev.src" --mt "$it.dev.mt" --model "$out/it-en-de" -o "$out/output.de"
    "$postedit" score --hyp "$out/output.de" --ref "$it.dev.pe" --baseline "$it.dev.mt" --ter-case-sensitive --ter-normalized
}

# Every published architecture. Each needs several time limits, so run it again to resume.
editors() { POSTEDIT=$postedit DATA=$data T5=$small benches/quality.sh "$out/models" editors; }
context() { POSTEDIT=$postedit DATA=$data T5=$base benches/quality.sh "$out/models" context; }

# BLEU at each precision, for both models.
precisions() {
    for model in "$small" "$base"; do
        for precision in f32 f16 int8; do
            timed "$news.en" --to de --model "$model" --raw --precision $precision --runs 1 -o "$out/output.de"
            "$postedit" score --hyp "$out/output.de" --ref "$news.de"
        done
    done
}

# What DX12 and older cards get.
portable() { POSTEDIT_GPU_OFF=all timed "$news.en" --to de --model "$small" --raw; }

# With the guards on: short lines, paragraphs and another language.
variety() {
    cut -d ' ' -f 1-3 "$news.en" >"$out/short.en"
    paste -d ' ' - - - - - - - - <"$news.en" >"$out/paragraphs.en"
    for file in "$news.en" "$out/short.en" "$out/paragraphs.en"; do
        timed "$file" --to de --model "$small"
    done
    timed "$data/mt/newstest2014.en-fr.en" --to fr --model "$small"
}

steps=(check kernels profile small edit base learning train products precisions portable variety opus nllb editors context)
export out postedit data small base news
export -f compare timed "${steps[@]}"
[ $# -gt 0 ] || set -- "${steps[@]}"
failed=0
for step; do
    echo "== $step"
    timeout "$limit" bash -ec "$step" 2>&1 | tee "$out/$step.log" || failed=1
done
exit $failed
