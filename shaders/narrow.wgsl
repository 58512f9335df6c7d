// Turns f32 rows of any size into f16 rows and a scale for each, for the cooperative product.
//
// One workgroup a row.

#include reduce
#param count u32
#param quads u32
#read input
#write output
#write row_scales f32

// Each row's largest number becomes this, which leaves the most room for its small ones.
const PEAK = 32768.0f;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let row = item_of(group);
    if row >= p.count { return; }
    let start = row * p.quads;
    var peak = 1.0e-20f;
    for (var quad = thread; quad < p.quads; quad += THREADS) {
        peak = max(peak, max_of(abs(load_input(start + quad))));
    }
    peak = group_max(thread, peak);
    for (var quad = thread; quad < p.quads; quad += THREADS) {
        store_output(start + quad, load_input(start + quad) * (PEAK / peak));
    }
    if thread == 0u { row_scales[row] = peak / PEAK; }
}
