// Each row's best `top_k` tokens and their log-probabilities, lower tokens first on a tie.
//
// One workgroup a row. The best k tokens lie in the k blocks with the largest maxima, so only
// those blocks' logits are read.

#include reduce
#include logits
#param vocabulary u32
#write row_summaries vec2<f32>

struct Entry { value: f32, index: u32 }

// Indices stay exact as f32 up to here.
const NOTHING = Entry(LOWEST, 0xffffffu);
const EVERYTHING = Entry(3.4e38f, 0u);

var<workgroup> chosen: array<u32, MAX_TOP_K>;

fn precedes(a: Entry, b: Entry) -> bool {
    return a.value > b.value || (a.value == b.value && a.index < b.index);
}

fn group_best(thread: u32, mine: Entry) -> Entry {
    let value = group_max(thread, mine.value);
    let index = -group_max(thread, select(LOWEST, -f32(mine.index), mine.value == value));
    return Entry(value, u32(index));
}

// The best of this thread's blocks that comes after `taken`.
fn next_block(thread: u32, row: u32, blocks: u32, taken: Entry) -> Entry {
    var best = NOTHING;
    for (var block = thread; block < blocks; block += THREADS) {
        let entry = Entry(summaries[block * p.rows + row].x, block);
        if precedes(taken, entry) && precedes(entry, best) { best = entry; }
    }
    return best;
}

// The best of this thread's tokens in the chosen blocks that comes after `taken`.
fn next_token(thread: u32, row: u32, blocks: u32, taken: Entry) -> Entry {
    var best = NOTHING;
    for (var item = thread; item < blocks * BLOCK; item += THREADS) {
        let token = chosen[item / BLOCK] * BLOCK + item % BLOCK;
        if token < p.vocabulary {
            let entry = Entry(logit_of(row, token), token);
            if precedes(taken, entry) && precedes(entry, best) { best = entry; }
        }
    }
    return best;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let row = item_of(group);
    if row >= p.rows { return; }
    let blocks = (p.vocabulary + BLOCK - 1u) / BLOCK;

    var mine = NOTHING;
    var total = 0.0f;
    var broken = false;
    for (var block = thread; block < blocks; block += THREADS) {
        let summary = summaries[block * p.rows + row];
        let peak = max(mine.value, summary.x);
        total = total * exp(mine.value - peak) + summary.y * exp(summary.x - peak);
        broken |= summary.y < 0.0;
        if summary.x > mine.value { mine = Entry(summary.x, block); }
    }
    let peak = group_max(thread, mine.value);
    // One broken block outweighs all others, and makes the row's sum negative.
    let share = select(total * exp(mine.value - peak), -1e30, broken);
    let whole = vec2(peak, group_sum(thread, share));
    if thread == 0u { row_summaries[row] = whole; }

    let kept = min(p.top_k, blocks);
    for (var rank = 0u; rank < kept; rank++) {
        let best = group_best(thread, mine);
        if thread == 0u { chosen[rank] = best.index; }
        if mine.index == best.index && rank + 1u < kept {
            mine = next_block(thread, row, blocks, best);
        }
    }
    workgroupBarrier();

    mine = next_token(thread, row, kept, EVERYTHING);
    for (var rank = 0u; rank < p.top_k; rank++) {
        let best = group_best(thread, mine);
        if thread == 0u {
            let at = 2u * ((p.first_row + row) * p.top_k + rank);
            results[at] = select(rank, best.index, best.index < p.vocabulary);
            results[at + 1u] = log_prob_bits(best.value, whole);
        }
        if mine.index == best.index && rank + 1u < p.top_k {
            mine = next_token(thread, row, kept, best);
        }
    }
}
