// Each of `count` workgroups writes its part of a vector's squared length.

#include reduce
#param count u32
#param quads u32
#param first u32
#read input
#write sums f32

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    var total = 0.0f;
    for (var quad = group.x * THREADS + thread; quad < p.quads; quad += p.count * THREADS) {
        total += dot(load_input(quad), load_input(quad));
    }
    total = group_sum(thread, total);
    if thread == 0u { sums[p.first + group.x] = total; }
}
