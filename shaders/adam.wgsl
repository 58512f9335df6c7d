// One step of AdamW on `count` quads, a thread for each. It leaves the gradient zero.

#param count u32
#param step u32
#param decays f32
#read tables f32
#write weights
#write gradient
#write means
#write squares

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let at = item_of(group) * THREADS + thread;
    if at >= p.count { return; }
    // The fields of `AdamStep`, in order.
    let rate = tables[p.step];
    let clip = tables[p.step + 1u];
    let betas = vec2(tables[p.step + 2u], tables[p.step + 3u]);
    let corrections = vec2(tables[p.step + 4u], tables[p.step + 5u]);
    let epsilon = tables[p.step + 6u];
    let decay = tables[p.step + 7u] * p.decays;

    let slope = clip * load_gradient(at);
    let mean = betas.x * load_means(at) + (1.0 - betas.x) * slope;
    let square = betas.y * load_squares(at) + (1.0 - betas.y) * slope * slope;
    let stride = mean / corrections.x / (sqrt(square / corrections.y) + epsilon);
    store_weights(at, (1.0 - rate * decay) * load_weights(at) - rate * stride);
    store_means(at, mean);
    store_squares(at, square);
    store_gradient(at, vec4(0.0));
}
