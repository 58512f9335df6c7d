// Attention for long runs of queries, which share each key through workgroup memory.
//
// A workgroup takes one head of a tile of 16 queries, and 32 keys at a time through an online
// softmax. Its threads form an 8 by 8 grid: each scores 2 queries against 4 keys, then sums
// PIECES quads of the values for the same 2 queries.

#include attention
#write output

const THREADS = 64u;
const ACROSS = 8u;
const KEYS = 4u * ACROSS;
// An odd pitch moves each line to other memory banks.
const PITCH = HEAD_QUADS | 1u;

var<workgroup> staged_queries: array<vec4<f32>, QUERIES * PITCH>;
// The keys, and later the values.
var<workgroup> staged: array<vec4<f32>, KEYS * PITCH>;
var<workgroup> staged_weights: array<vec4<f32>, QUERIES * ACROSS>;
// One number for each query from each of its threads.
var<workgroup> parts: array<f32, QUERIES * ACROSS>;

fn stage_keys(thread: u32, tile: Tile, head: u32, first: u32, offset: u32) {
    for (var item = thread; item < KEYS * HEAD_QUADS; item += THREADS) {
        let line = item / HEAD_QUADS;
        let quad = item % HEAD_QUADS;
        let start = key_start(tile, first + line, head) + offset;
        staged[line * PITCH + quad] = load_keys(start + quad);
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    if item_of(group) >= p.count { return; }
    let tile = tile_of(item_of(group));
    let head = group.y;
    let across = thread % ACROSS;
    for (var item = thread; item < QUERIES * HEAD_QUADS; item += THREADS) {
        let line = item / HEAD_QUADS;
        let quad = item % HEAD_QUADS;
        staged_queries[line * PITCH + quad] = load_queries(query_start(tile, line, head) + quad);
    }
#for j PIECES
    let quad_$j = min(across + $j * ACROSS, HEAD_QUADS - 1u);
#end
#for i 2
    let query_$i = thread / ACROSS + $i * (QUERIES / 2u);
    var peak_$i = LOWEST;
    var total_$i = 0.0f;
#for j PIECES
    var sum_$i_$j = vec4(0.0f);
#end
#end

    for (var done = 0u; done < tile.keys; done += KEYS) {
        stage_keys(thread, tile, head, done, p.key_offset);
        workgroupBarrier();
#for i 2
        var dots_$i = vec4(0.0f);
#end
        for (var quad = 0u; quad < HEAD_QUADS; quad++) {
            let block = mat4x4(
#for n 4
                staged[(across + $n * ACROSS) * PITCH + quad],
#end
            );
#for i 2
            dots_$i += staged_queries[query_$i * PITCH + quad] * block;
#end
        }
        let four_keys = done + across + ACROSS * four_from(0u);
#for i 2
        let scores_$i = scores_of(tile, query_$i, head, four_keys, dots_$i);
        parts[query_$i * ACROSS + across] = max_of(scores_$i);
#end
        workgroupBarrier();

        stage_keys(thread, tile, head, done, p.value_offset);
#for i 2
        {
            var peak = peak_$i;
            for (var part = 0u; part < ACROSS; part++) {
                peak = max(peak, parts[query_$i * ACROSS + part]);
            }
            let fade = exp(peak_$i - peak);
            let weights = weights_of(scores_$i, peak);
            staged_weights[query_$i * ACROSS + across] = weights;
            peak_$i = peak;
            total_$i = total_$i * fade + sum_of(weights);
#for j PIECES
            sum_$i_$j *= fade;
#end
        }
#end
        workgroupBarrier();

        for (var part = 0u; part < ACROSS; part++) {
#for j PIECES
            let values_$j = mat4x4(
#for n 4
                staged[(part + $n * ACROSS) * PITCH + quad_$j],
#end
            );
#for i 2
            sum_$i_$j += values_$j * staged_weights[query_$i * ACROSS + part];
#end
#end
        }
        workgroupBarrier();
    }

#for i 2
    parts[query_$i * ACROSS + across] = total_$i;
#end
    workgroupBarrier();
#for i 2
    if query_$i < tile.queries {
        var total = 0.0f;
        for (var part = 0u; part < ACROSS; part++) { total += parts[query_$i * ACROSS + part]; }
        let start = ((tile.first_query + query_$i) * p.heads + head) * HEAD_QUADS;
#for j PIECES
        if across + $j * ACROSS < HEAD_QUADS { store_output(start + quad_$j, sum_$i_$j / total); }
#end
    }
#end
}
