// The gradient of an RMS norm's input, or with CENTRE of a layer norm's.
//
// One workgroup a row.

#include reduce
#param count u32
#param quads u32
#param epsilon f32
#read input
#read gradient
#read gain
#write output

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let row = item_of(group);
    if row >= p.count { return; }
    let start = row * p.quads;
    let width = f32(4u * p.quads);
    var mean = 0.0f;
    var shift = 0.0f;
#if CENTRE
    for (var quad = thread; quad < p.quads; quad += THREADS) {
        mean += sum_of(load_input(start + quad));
        shift += dot(load_gradient(start + quad), load_gain(quad));
    }
    mean = group_sum(thread, mean) / width;
    shift = group_sum(thread, shift) / width;
#end
    var squares = 0.0f;
    var along = 0.0f;
    for (var quad = thread; quad < p.quads; quad += THREADS) {
        let centred = load_input(start + quad) - mean;
        squares += dot(centred, centred);
        along += dot(centred, load_gradient(start + quad) * load_gain(quad));
    }
    let scale = inverseSqrt(group_sum(thread, squares) / width + p.epsilon);
    along = group_sum(thread, along) * scale * scale / width;
    for (var quad = thread; quad < p.quads; quad += THREADS) {
        let gained = load_gradient(start + quad) * load_gain(quad);
        var result = scale * (gained - shift - (load_input(start + quad) - mean) * along);
#if RESIDUAL
        result += load_output(start + quad);
#end
        store_output(start + quad, result);
    }
}
