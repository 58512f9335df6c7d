// The log-probabilities of named (row, token) pairs. They follow all candidates in results.
//
// One thread a pair. Pairs outside this chunk of rows are left to their own chunk.

#include logits
#param count u32
#param pairs u32
#param all_rows u32
#read tables u32
#read row_summaries vec2<f32>

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let pair = item_of(group) * THREADS + thread;
    if pair >= p.count { return; }
    // Rows before this chunk wrap around.
    let row = tables[p.pairs + 2u * pair] - p.first_row;
    if row >= p.rows { return; }
    let logit = logit_of(row, tables[p.pairs + 2u * pair + 1u]);
    results[2u * p.all_rows * p.top_k + pair] = log_prob_bits(logit, row_summaries[row]);
}
