// output[id of row] += scale * input[row], after zeroing the first `cleared` rows of output.
//
// Workgroup g owns the output rows that leave g when divided by `count`, and takes the input
// rows in order. So no atomics are needed, and sums always round alike.

#param count u32
#param rows u32
#param ids u32
#param cleared u32
#param quads u32
#param scale f32
#read tables u32
#read input
#write output

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    for (var id = group.x; id < p.cleared; id += p.count) {
        for (var quad = thread; quad < p.quads; quad += THREADS) {
            store_output(id * p.quads + quad, vec4(0.0));
        }
    }
    for (var row = 0u; row < p.rows; row++) {
        let id = tables[p.ids + row];
        if id % p.count != group.x { continue; }
        for (var quad = thread; quad < p.quads; quad += THREADS) {
            let at = id * p.quads + quad;
            store_output(at, load_output(at) + p.scale * load_input(row * p.quads + quad));
        }
    }
}
