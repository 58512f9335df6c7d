// output[row] = scale * weights[id of row] (+ output[row]), for the ids in one shard of a table.
//
// One workgroup a row.

#param count u32
#param ids u32
#param first_id u32
#param shard_rows u32
#param quads u32
#param scale f32
#param output_scale f32
#read tables u32
#read weights
#if weights_i8
#read scales f32
#end
#write output

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let row = item_of(group);
    if row >= p.count { return; }
    // Ids before this shard wrap around.
    let id = tables[p.ids + row] - p.first_id;
    if id >= p.shard_rows { return; }
    var scale = p.scale * p.output_scale;
#if weights_i8
    scale *= scales[id];
#end
    for (var quad = thread; quad < p.quads; quad += THREADS) {
        var value = scale * load_weights(id * p.quads + quad);
#if RESIDUAL
        value += load_output(row * p.quads + quad);
#end
        store_output(row * p.quads + quad, value);
    }
}
