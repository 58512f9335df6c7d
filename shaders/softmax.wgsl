// The softmax of rows of any width, or its logarithm with LOG.
//
// One workgroup a row. The first pass keeps a running maximum and sum; the second writes.

#include reduce
#param count u32
#param width u32
#param output_scale f32
#read input
#write output

fn masked(start: u32, quad: u32) -> vec4<f32> {
    return select(vec4(LOWEST), load_input(start + quad), four_from(4u * quad) < vec4(p.width));
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let row = item_of(group);
    if row >= p.count { return; }
    let quads = (p.width + 3u) / 4u;
    let start = row * quads;
    var peak = LOWEST;
    var total = 0.0f;
    for (var quad = thread; quad < quads; quad += THREADS) {
        let value = masked(start, quad);
        let raised = max(peak, max_of(value));
        total = total * exp(peak - raised) + sum_of(exp(value - raised));
        peak = raised;
    }
    let row_peak = group_max(thread, peak);
    let row_total = group_sum(thread, total * exp(peak - row_peak));
    for (var quad = thread; quad < quads; quad += THREADS) {
        let shifted = masked(start, quad) - row_peak;
#if LOG
        store_output(start + quad, (shifted - log(row_total)) * p.output_scale);
#else
        store_output(start + quad, exp(shifted) * (p.output_scale / row_total));
#end
    }
}
