// Attention's probabilities, averaged over heads. Columns past a query's keys are zero.
//
// One workgroup a query. A thread owns the same quads of the output for every head.

#include attention
#include reduce
#param output_quads u32
#write output

fn quad_scores(tile: Tile, head: u32, quad: u32) -> vec4<f32> {
    let query = query_start(tile, 0u, head);
    var dots = vec4(0.0f);
#for n 4
    let key_$n = key_start(tile, 4u * quad + $n, head) + p.key_offset;
    for (var part = 0u; part < HEAD_QUADS; part++) {
        dots[$n] += dot(load_queries(query + part), load_keys(key_$n + part));
    }
#end
    return scores_of(tile, 0u, head, four_from(4u * quad), dots);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    if item_of(group) >= p.count { return; }
    let tile = tile_of(item_of(group));
    let start = tile.first_query * p.output_quads;
    let key_quads = min((tile.keys + 3u) / 4u, p.output_quads);
    for (var quad = thread; quad < p.output_quads; quad += THREADS) {
        store_output(start + quad, vec4(0.0));
    }
    for (var head = 0u; head < p.heads; head++) {
        var peak = LOWEST;
        var total = 0.0f;
        for (var quad = thread; quad < key_quads; quad += THREADS) {
            let scores = quad_scores(tile, head, quad);
            let raised = max(peak, max_of(scores));
            total = total * exp(peak - raised) + sum_of(weights_of(scores, raised));
            peak = raised;
        }
        let row_peak = group_max(thread, peak);
        let share = 1.0 / (group_sum(thread, total * exp(peak - row_peak)) * f32(p.heads));
        for (var quad = thread; quad < key_quads; quad += THREADS) {
            let weights = weights_of(quad_scores(tile, head, quad), row_peak);
            store_output(start + quad, load_output(start + quad) + share * weights);
        }
    }
}
