// Sums and maxima over a workgroup, in a fixed order. Every thread calls, and gets the result.
//
// THREADS is a power of two, at least 32. CLUSTER neighbouring threads share a subgroup.

const PARTS = THREADS / CLUSTER;
const FOLDED = min(PARTS, 16u);
var<workgroup> parts: array<f32, PARTS>;

fn combine(a: f32, b: f32, maximum: bool) -> f32 { return select(a + b, max(a, b), maximum); }

fn reduce(thread: u32, mine: f32, maximum: bool) -> f32 {
    var value = mine;
#if SUBGROUPS
    for (var distance = 1u; distance < CLUSTER; distance *= 2u) {
        value = combine(value, subgroupShuffleXor(value, distance), maximum);
    }
#end
    if thread % CLUSTER == 0u { parts[thread / CLUSTER] = value; }
    workgroupBarrier();
    if PARTS > FOLDED {
        if thread < FOLDED {
            value = parts[thread];
            for (var part = thread + FOLDED; part < PARTS; part += FOLDED) {
                value = combine(value, parts[part], maximum);
            }
            parts[thread] = value;
        }
        workgroupBarrier();
    }
    value = parts[0];
    for (var part = 1u; part < FOLDED; part++) { value = combine(value, parts[part], maximum); }
    workgroupBarrier();
    return value;
}

fn group_sum(thread: u32, mine: f32) -> f32 { return reduce(thread, mine, false); }
fn group_max(thread: u32, mine: f32) -> f32 { return reduce(thread, mine, true); }
