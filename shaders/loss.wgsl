// Adds each row's weighted loss to `losses`, and turns the row into that loss's gradient.
//
// One workgroup a row. The loss is cross-entropy over `classes` columns. With ONE_COLUMN it is the
// squared error, the product with the target or the logistic loss of the last of them.

#include reduce
#param count u32
#param quads u32
#param classes u32
#param smoothing f32
#param targets u32
#param weights u32
#read tables u32
#write output
#write losses f32

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let row = item_of(group);
    if row >= p.count { return; }
    let start = row * p.quads;
    let wanted = tables[p.targets + row];
    let weight = bitcast<f32>(tables[p.weights + row]);
#if ONE_COLUMN
    for (var quad = thread; quad < p.quads; quad += THREADS) {
        var slope = 0.0f;
        if quad == 0u {
            let x = load_output(start)[p.classes - 1u];
#if SQUARED
            let error = x - bitcast<f32>(wanted);
            losses[row] += weight * error * error;
            slope = 2.0 * error;
#else
#if LINEAR
            slope = bitcast<f32>(wanted);
            losses[row] += weight * slope * x;
#else
            losses[row] += weight * (max(x, 0.0) + log(1.0 + exp(-abs(x))) - x * f32(wanted));
            slope = 1.0 / (1.0 + exp(min(-x, 80.0))) - f32(wanted);
#end
#end
        }
        let counts = four_from(1u) == vec4(p.classes);
        store_output(start + quad, select(vec4(0.0), vec4(weight * slope), counts));
    }
#else
    var peak = LOWEST;
    var total = 0.0f;
    var expected = 0.0f;
    for (var quad = thread; quad < p.quads; quad += THREADS) {
        let logits = masked(start, quad);
        let raised = max(peak, max_of(logits));
        total = total * exp(peak - raised) + sum_of(exp(logits - raised));
        peak = raised;
        expected += dot(logits, shares(quad, wanted));
    }
    let row_peak = group_max(thread, peak);
    total = group_sum(thread, total * exp(peak - row_peak));
    expected = group_sum(thread, expected);
    for (var quad = thread; quad < p.quads; quad += THREADS) {
        let probabilities = exp(masked(start, quad) - row_peak) / total;
        store_output(start + quad, weight * (probabilities - shares(quad, wanted)));
    }
    if thread == 0u { losses[row] += weight * (row_peak + log(total) - expected); }
#end
}

fn masked(start: u32, quad: u32) -> vec4<f32> {
    return select(vec4(LOWEST), load_output(start + quad), four_from(4u * quad) < vec4(p.classes));
}

// The probabilities that four classes should have.
fn shares(quad: u32, wanted: u32) -> vec4<f32> {
    let classes = four_from(4u * quad);
    let even = select(vec4(0.0), vec4(p.smoothing / f32(p.classes)), classes < vec4(p.classes));
    return even + select(vec4(0.0), vec4(1.0 - p.smoothing), classes == vec4(wanted));
}
